// The Stribeck curve between spheres. It sets each row's friction before the solve, so it serves any method.
#include "contacts/contact.h"
#include "contacts/stribeck.h"

// The motions have had this step's gravity, which gives free bodies a velocity of (fx, fy, fz).
ROW_KERNEL set_friction(int row, int range, In<int> ends, In<real> motion, real fx, real fy, real fz, In<int> tag,
                        In<real> curves, int materials, int first_dummy, In<real> carried, Out<real> geometry) {
    SpherePair pair(row, ends, geometry, motion);
    Lanes zero = {}, one = every_lane(1), falling = (pair.b[MOBILITY] > zero ? one : zero) - (pair.a[MOBILITY] > zero ? one : zero);
    Lanes present = slip_speed(pair.velocity() - Vec<Lanes>{falling * fx, falling * fy, falling * fz}, pair.normal);
    write_friction<GEOMETRY_FIELDS>(row, FRICTION, present, ends, tag, curves, materials, first_dummy, carried, geometry);
}

ROW_KERNEL note_slips(int row, int range, In<int> ends, In<real> motion, In<real> geometry, Out<real> impulse) {
    SpherePair pair(row, ends, geometry, motion);
    Vec<Lanes> push = load_vec<IMPULSE_FIELDS>(impulse, row, 0);
    Lanes zero = {}, slip = larger(slip_speed(pair.velocity(), pair.normal), every_lane(STUCK));
    store(impulse, tiled<IMPULSE_FIELDS>(row, SLIP), dot(push, push) > zero ? slip : zero);
}
