// The coarse correction: scale every impulse by 1 + s(height), with s linear between a few nodes.
// coarse.py gives the reasons and solves for s.
#include "hard/sphere_contact.h"

constexpr int NODES = 9;

// response: the velocities that a slope ds/dz = 1 would give a body, as in a motion record; then its share
// of the contacts' unmet work and of their elastic energy. All are times the body's mobility.
constexpr int UNMET = 6, ELASTIC = 7;

INLINE void respond(Lanes* response, const Lanes* body, Vec<Lanes> push, Vec<Lanes> moment, Lanes lever, Lanes unmet,
                    Lanes elastic) {
    add_to(response, push * (lever * body[MOBILITY]));
    add_to(response + SPIN, moment * (lever * body[SPIN_MOBILITY]));
    Lanes share = body[MOBILITY] * body[MOBILITY];
    response[UNMET] += unmet * share, response[ELASTIC] += elastic * share;
}

// Maxima: the highest loaded contact, and the lowest negated.
ROW_KERNEL probe(int row, int range, In<int> ends, In<real> geometry, In<real> motion, In<real> site, In<real> impulse,
                 In<real> control, real ux, real uy, real uz, Out<real> response, Out<real> height, Tally<2, 0>& span) {
    i64 first = tiled<END_FIELDS>(row, 0), second = first + TILE;
    Vec<Lanes> up = {every_lane(ux), every_lane(uy), every_lane(uz)};
    Lanes a[8], b[8], zero = {};
    gather(site, ends, first, a), gather(site, ends, second, b);
    Pair pair(row, ends, geometry, motion, motion);
    Lanes rise = dot(pair.normal, up), lever_a = rise * a[RADIUS], lever_b = -rise * b[RADIUS];
    Lanes level = dot(vec_of(a), up) + lever_a;
    store(height, row, level);

    Vec<Lanes> push = load_vec<IMPULSE_FIELDS>(impulse, row, PUSH), moment_a = cross(push, pair.normal), moment_b = moment_a;
    Impulse wanted = solve_contact(pair, push, control[PARAMETER]);
    Lanes pressure = dot(push, pair.normal), softness = WITH_COMPLIANCE ? pair.fields[SOFTNESS] : zero;
    Vec<Lanes> change = wanted.total - push;
    Lanes unmet = dot(change, pair.normal) * pressure * (pair.normal_mobility(0) + softness) +
                  dot(change, push - pair.normal * pressure) * pair.tangent_mobility(0);
    if (WITH_ROLLING) {
        Vec<Lanes> twist = load_vec<IMPULSE_FIELDS>(impulse, row, TWIST);
        unmet += dot(solve_rolling(pair, twist, wanted.load) - twist, twist) * pair.rolling_mobility();
        moment_a = moment_a - twist * pair.fields[CURVATURE], moment_b = moment_b + twist * pair.fields[CURVATURE + 1];
    }
    Lanes mass = 1 / pair.normal_mobility(0), elastic = softness * pressure * pressure * mass;
    gather(response, ends, first, a), gather(response, ends, second, b);
    respond(a, pair.a, push * every_lane(-1), moment_a, lever_a, unmet * mass, elastic);
    respond(b, pair.b, push, moment_b, lever_b, unmet * mass, elastic);
    scatter(response, ends, first, a), scatter(response, ends, second, b);
    span.raise(0, lane_max(pressure > zero ? level : every_lane(-HUGE_VALUE)));
    span.raise(1, lane_max(pressure > zero ? -level : every_lane(-HUGE_VALUE)));
}

// Sums, three for each node: the matrix's diagonal, the entry that joins it to the next, and the right-hand side.
KERNEL assemble(int body, In<real> start, In<real> motion, In<real> site, In<real> response, In<double> acceleration,
                int stride, double step, real ux, real uy, real uz, real bottom, real per_metre, int intervals, int first_counted,
                Tally<0, 27>& sums) {
    i64 record = i64(body) * MOTION_WORDS;
    if (body < first_counted || motion[record + MOBILITY] == 0) return;
    real place = (dot(read_vec<real>(site, record), {ux, uy, uz}) - bottom) * per_metre;
    int node = int(clamp(place, real(0), real(intervals - 1)));
    real upper = place - node, lower = 1 - upper, mass = 1 / motion[record + MOBILITY];
    real low_low = 0, low_high = 0, high_high = 0;
    for (int part = 0; part < 2; ++part) {
        i64 at = record + part * SPIN;
        Vec<double> free = read_vec<double>(acceleration, i64(body) * stride + part * SPIN) * step;
        Vec<real> gained = read_vec<real>(motion, at) - read_vec<real>(start, at) - Vec<real>{real(free.x), real(free.y), real(free.z)};
        Vec<real> tilted = read_vec<real>(response, at) * per_metre;
        Vec<real> low = gained * lower - tilted, high = gained * upper + tilted;
        real inertia = part ? 1 / motion[record + SPIN_MOBILITY] : mass;
        low_low += dot(low, low) * inertia, low_high += dot(low, high) * inertia, high_high += dot(high, high) * inertia;
    }
    real unmet = response[record + UNMET] * mass, elastic = response[record + ELASTIC] * mass;
    sums.add(3 * node, low_low + elastic * lower * lower);
    sums.add(3 * node + 1, low_high + elastic * lower * upper);
    sums.add(3 * node + 2, unmet * lower);
    sums.add(3 * node + 3, high_high + elastic * upper * upper);
    sums.add(3 * node + 5, unmet * upper);
}

INLINE Vec<Lanes> scale_up(int row, int field, Lanes scale, Out<real> impulse, Out<real> previous) {
    Vec<Lanes> now = load_vec<IMPULSE_FIELDS>(impulse, row, field), change = now * scale;
    store_vec<IMPULSE_FIELDS>(impulse, row, field, now + change);
    store_vec<IMPULSE_FIELDS>(previous, row, field, load_vec<IMPULSE_FIELDS>(previous, row, field) + change);
    return change;
}

// `profile` holds the bottom, the nodes per metre, s at the first node, and its step to each later one.
// The last sweep's impulses change alike, so that the correction does not become momentum.
ROW_KERNEL rescale(int row, int range, In<int> ends, In<real> geometry, In<real> height, In<real> profile,
                   Out<real> motion, Out<real> impulse, Out<real> previous) {
    Lanes place = (load(height, row) - profile[0]) * profile[1], scale = every_lane(profile[2]);
    for (int node = 0; node < NODES - 1; ++node) scale += clamp(place - real(node), Lanes{}, every_lane(1)) * profile[3 + node];
    SweptPair pair;
    pair.read(row, ends, motion), pair.face(row, geometry);
    pair.push(0, scale_up(row, PUSH, scale, impulse, previous));
#if WITH_ROLLING
    pair.twist(scale_up(row, TWIST, scale, impulse, previous));
#endif
    pair.write(ends, motion);
}
