// contacts/stribeck.cpp over rows of several points, which share one coefficient.
#include "contacts/manifolds/pair.h"
#include "contacts/stribeck.h"

ROW_KERNEL set_friction(int row, int range, In<int> ends, In<real> motion, In<real> inertia, real fx, real fy, real fz,
                        In<int> tag, In<real> curves, int materials, int first_dummy, In<real> carried,
                        Out<real> geometry) {
    RigidPair pair(row, ends, inertia, motion);
    Lanes zero = {}, one = every_lane(1), total = zero, points = zero;
    Lanes falling = (pair.b.mobility() > zero ? one : zero) - (pair.a.mobility() > zero ? one : zero);
    for (int k = 0; k < POINTS; ++k) {
        Fields point = Fields{geometry, row, 0}.point(k);
        if (!point.in_use()) continue;
        Vec<Lanes> velocity = pair.velocity(point) - Vec<Lanes>{falling * fx, falling * fy, falling * fz};
        LaneMask used = point[NORMAL_MASS] > zero;
        total += used ? slip_speed(velocity, point.vector(POINT_NORMAL)) : zero, points += used ? one : zero;
    }
    Lanes present = total * inverse_or_zero(points);
    write_friction<ROW_FIELDS>(row, ROW_FRICTION, present, ends, tag, curves, materials, first_dummy, carried, geometry);
}

// A row's slip is the mean of its points', by their impulses.
ROW_KERNEL note_slips(int row, int range, In<int> ends, In<real> motion, In<real> inertia, In<real> geometry,
                      Out<real> impulse) {
    RigidPair pair(row, ends, inertia, motion);
    Lanes zero = {}, total = zero, weights = zero;
    for (int k = 0; k < POINTS; ++k) {
        Fields point = Fields{geometry, row, 0}.point(k);
        if (!point.in_use()) continue;
        Lanes weight = point[NORMAL_MASS] > zero ? length(load_vec<IMPULSE_FIELDS>(impulse, row, 3 * k)) : zero;
        total += weight > zero ? weight * slip_speed(pair.velocity(point), point.vector(POINT_NORMAL)) : zero, weights += weight;
    }
    Lanes slip = larger(total * inverse_or_zero(weights), every_lane(STUCK));
    store(impulse, tiled<IMPULSE_FIELDS>(row, SLIP), weights > zero ? slip : zero);
}
