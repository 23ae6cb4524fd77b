// Friction that falls from its static to its kinetic value as a contact slips faster. A row's points share it.
#include "contacts/pair.h"
#include "laws/stribeck.h"

constexpr float STUCK = 1e-15f;  // m/s. A slip of zero is that of a contact that took no load.

INLINE Lanes slip_speed(Vec<Lanes> velocity, Vec<Lanes> normal) { return length(velocity - normal * dot(velocity, normal)); }

// The slip that the last step solved for counts, where there is one: the present velocities set a wall's coming
// step against a body's last, so a block that a shaken table carries would seem to slide.
// `kicks` is what the step's free acceleration has added to the motions.
ROW_KERNEL set_friction(int row, int range, In<int> ends, In<real> inertia, In<real> motion, In<real> kicks, int each,
                        In<real> carried, Out<real> geometry) {
    Pair pair(row, ends, geometry, inertia, motion);
    Vec<Lanes> kick = free_acceleration(kicks, each, ends, row, 1, pair.mobility(1)) - free_acceleration(kicks, each, ends, row, 0, pair.mobility(0));
    Lanes zero = {}, total = zero, points = zero;
    for (int k = 0; k < POINTS; ++k) {
        if (!lane_bits(pair.used(k))) continue;
        total += pair.used(k) ? slip_speed(pair.velocity(k) - kick, pair.fields.point(k).vector(NORMAL)) : zero;
        points += pair.used(k) ? every_lane(1) : zero;
    }
    Lanes known = load(carried, tiled<IMPULSE_FIELDS>(row, SLIP)), slip = known > zero ? known : total * inverse_or_zero(points);
    Lanes kinetic = pair.fields[FRICTION], excess = pair.fields[STATIC_FRICTION] - kinetic;
    store(geometry, tiled<GEOMETRY_FIELDS>(row, FRICTION), kinetic + excess * bell(slip / pair.fields[STRIBECK_SPEED]));
}

// A row's slip is the mean of its points', by their impulses.
ROW_KERNEL measure_slips(int row, int range, In<int> ends, In<real> inertia, In<real> motion, In<real> geometry,
                         Out<real> impulse) {
    Pair pair(row, ends, geometry, inertia, motion);
    Lanes zero = {}, total = zero, weights = zero;
    for (int k = 0; k < POINTS; ++k) {
        if (!lane_bits(pair.used(k))) continue;
        Lanes weight = pair.used(k) ? length(load_vec<IMPULSE_FIELDS>(impulse, row, PUSH + 3 * k)) : zero;
        if (POINTS == 1) weight = weight > zero ? every_lane(1) : zero;
        total += weight > zero ? weight * slip_speed(pair.velocity(k), pair.fields.point(k).vector(NORMAL)) : zero, weights += weight;
    }
    Lanes slip = larger(total * inverse_or_zero(weights), every_lane(STUCK));
    store(impulse, tiled<IMPULSE_FIELDS>(row, SLIP), weights > zero ? slip : zero);
}
