// The coarse correction: scale every impulse by 1 + s(height), with s linear between a few nodes.
// coarse.py gives the reasons and solves for s.
#include "hard/impulses.h"
#if WITH_MANIFOLDS
#include "hard/manifold_contact.h"
#else
#include "hard/sphere_contact.h"
#endif

constexpr int NODES = 9;

// response: the velocities that a slope ds/dz = 1 would give a body, as in a motion record; then its share
// of the contacts' unmet work and of their elastic energy. All are times the body's mobility.
constexpr int UNMET = 6, ELASTIC = 7;

// One point of a row, and the impulse that a sweep would give it. Arms are in radii.
struct Point {
    Vec<Lanes> normal, arm_a, arm_b;
    Impulse wanted;
};

// What spheres and manifolds keep in different places.
#if WITH_MANIFOLDS
INLINE Point point_of(const Pair& pair, int k, Vec<Lanes> push, real per_step) {
    Fields point = pair.fields.point(k);
    return {point.vector(NORMAL), point.vector(ARM_A), point.vector(ARM_B), solve_point(pair.fields, point, pair.velocity(k), push, per_step)};
}
INLINE Vec<Lanes> wanted_twist(const Pair& pair, Vec<Lanes> twist, Lanes, Vec<Lanes> loads) { return solve_rolling(pair, twist, loads); }
INLINE Vec<Lanes> spin_from(const RigidEnd& end, Vec<Lanes> moment, Lanes scale) { return symmetric_times(end.inertia, moment) * scale; }
#else
INLINE Point point_of(const Pair& pair, int, Vec<Lanes> push, real per_step) {
    return {pair.normal, pair.normal, pair.normal * every_lane(-1), solve_contact(pair, push, per_step)};
}
INLINE Vec<Lanes> wanted_twist(const Pair& pair, Vec<Lanes> twist, Lanes load, Vec<Lanes>) { return solve_rolling(pair, twist, load); }
INLINE Vec<Lanes> spin_from(const Lanes* end, Vec<Lanes> moment, Lanes scale) { return moment * (scale * end[SPIN_MOBILITY]); }
#endif

INLINE void respond(Lanes* response, Lanes mobility, Vec<Lanes> push, Lanes lever, Vec<Lanes> spin, Lanes unmet, Lanes elastic) {
    add_to(response, push * (lever * mobility)), add_to(response + SPIN, spin);
    Lanes share = mobility * mobility;
    response[UNMET] += unmet * share, response[ELASTIC] += elastic * share;
}

// A row has one height, the mean of its points'. Maxima: the highest loaded row, and the lowest negated.
ROW_KERNEL probe(int row, int range, In<int> ends, In<real> geometry, In<real> inertia, In<real> motion, In<real> site,
                 In<real> impulse, In<real> control, real ux, real uy, real uz, Out<real> response, Out<real> height,
                 Tally<2, 0>& span) {
    i64 first = tiled<END_FIELDS>(row, 0), second = first + TILE;
    Vec<Lanes> up = {every_lane(ux), every_lane(uy), every_lane(uz)}, total = {}, moment_a = {}, moment_b = {}, loads = {};
    Lanes zero = {}, points = zero, rise_a = zero, rise_b = zero, pressed = zero, load = zero, unmet = zero, elastic = zero;
    prefetch_impulses(row, impulse), prefetch_bodies<SITE_WORDS>(row, ends, site), prefetch_bodies<MOTION_WORDS>(row, ends, response);
    Pair pair(row, ends, geometry, inertia, motion);
    for (int k = 0; k < POINTS; ++k) {
        if (!in_use(pair.fields.point(k))) continue;
        Vec<Lanes> push = load_vec<IMPULSE_FIELDS>(impulse, row, PUSH + 3 * k);
        Point point = point_of(pair, k, push, control[PARAMETER]);
        Lanes pressure = dot(push, point.normal), softness = WITH_COMPLIANCE ? pair.fields.point(k)[SOFTNESS] : zero;
        Vec<Lanes> change = point.wanted.total - push;
        Lanes work = dot(change, point.normal) * pressure * (pair.normal_mobility(k) + softness) +
                     dot(change, push - point.normal * pressure) * pair.tangent_mobility(k);
        LaneMask used = pair.used(k);
        points += used ? 1 - zero : zero, unmet += used ? work : zero, elastic += softness * pressure * pressure;
        rise_a += used ? dot(point.arm_a, up) : zero, rise_b += used ? dot(point.arm_b, up) : zero;
        total = total + push, moment_a = moment_a + cross(push, point.arm_a), moment_b = moment_b + cross(point.arm_b, push);
        pressed += pressure, load += point.wanted.load, loads = loads + point.normal * point.wanted.load;
    }
    if (WITH_ROLLING) {
        Vec<Lanes> twist = load_vec<IMPULSE_FIELDS>(impulse, row, TWIST);
        unmet += dot(wanted_twist(pair, twist, load, loads) - twist, twist) * pair.rolling_mobility();
        moment_a = moment_a - twist * pair.fields[CURVATURE], moment_b = moment_b + twist * pair.fields[CURVATURE + 1];
    }
    Lanes a[8], b[8], per_point = inverse_or_zero(points), mass = 1 / (pair.mobility(0) + pair.mobility(1));
    gather(site, ends, first, a), gather(site, ends, second, b);
    Lanes lever_a = rise_a * per_point * a[RADIUS], lever_b = rise_b * per_point * b[RADIUS], level = dot(vec_of(a), up) + lever_a;
    store(height, row, level);
    gather(response, ends, first, a), gather(response, ends, second, b);
    respond(a, pair.mobility(0), total * every_lane(-1), lever_a, spin_from(pair.a, moment_a, lever_a), unmet * mass, elastic * mass);
    respond(b, pair.mobility(1), total, lever_b, spin_from(pair.b, moment_b, lever_b), unmet * mass, elastic * mass);
    scatter(response, ends, first, a), scatter(response, ends, second, b);
    span.raise(0, lane_max(pressed > zero ? level : every_lane(-HUGE_VALUE)));
    span.raise(1, lane_max(pressed > zero ? -level : every_lane(-HUGE_VALUE)));
}

// The angular momentum of a spin, from the inertia record at `at`.
INLINE Vec<real> momentum_of(Vec<real> spin, In<real> inertia, i64 at) {
    Vec<double> own = read_vec<double>(inertia, at), mixed = read_vec<double>(inertia, at + 3);
    Matrix inverse = {{own.x, mixed.x, mixed.y}, {mixed.x, own.y, mixed.z}, {mixed.y, mixed.z, own.z}};
    Vec<double> momentum = inverse.solve({spin.x, spin.y, spin.z});
    return {real(momentum.x), real(momentum.y), real(momentum.z)};
}

// Sums, three for each node: the matrix's diagonal, the entry that joins it to the next, and the right-hand side.
KERNEL assemble(int body, In<real> start, In<real> motion, In<real> inertia, In<real> site, In<real> response,
                In<double> acceleration, int stride, double step, real ux, real uy, real uz, real bottom, real per_metre,
                int intervals, int first_counted, Tally<0, 27>& sums) {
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
        auto product = [&](Vec<real> u, Vec<real> v) {
            if (WITH_MANIFOLDS && part) return dot(u, momentum_of(v, inertia, i64(body) * INERTIA_WORDS));
            return dot(u, v) * (part ? 1 / motion[record + SPIN_MOBILITY] : mass);
        };
        low_low += product(low, low), low_high += product(low, high), high_high += product(high, high);
    }
    real unmet = response[record + UNMET] * mass, elastic = response[record + ELASTIC] * mass;
    // A GPU keeps the tally in registers only if it is indexed by constants, so it adds zeros to the other nodes.
    UNROLL for (int k = 0; k < (LANES > 1 ? 1 : NODES - 1); ++k) {
        int at = LANES > 1 ? node : k;
        auto add = [&](int which, real term) { sums.add(3 * at + which, at == node ? term : 0); };
        add(0, low_low + elastic * lower * lower), add(1, low_high + elastic * lower * upper), add(2, unmet * lower);
        add(3, high_high + elastic * upper * upper), add(5, unmet * upper);
    }
}

INLINE Vec<Lanes> scale_up(int row, int field, Lanes scale, Out<real> impulse, Out<real> previous) {
    Vec<Lanes> now = load_vec<IMPULSE_FIELDS>(impulse, row, field), change = now * scale;
    store_vec<IMPULSE_FIELDS>(impulse, row, field, now + change);
    store_vec<IMPULSE_FIELDS>(previous, row, field, load_vec<IMPULSE_FIELDS>(previous, row, field) + change);
    return change;
}

// `profile` holds the bottom, the nodes per metre, s at the first node, and its step to each later one.
// The last sweep's impulses change alike, so that the correction does not become momentum.
ROW_KERNEL rescale(int row, int range, In<int> ends, In<real> geometry, In<real> inertia, In<real> height,
                   In<real> profile, Out<real> motion, Out<real> impulse, Out<real> previous) {
    Lanes place = (load(height, row) - profile[0]) * profile[1], scale = every_lane(profile[2]);
    for (int node = 0; node < NODES - 1; ++node) scale += clamp(place - real(node), Lanes{}, every_lane(1)) * profile[3 + node];
#if WITH_MANIFOLDS
    Pair pair(row, ends, geometry, inertia, motion);
#else
    SweptPair pair;
    prefetch_pair<MOTION_WORDS>(row, ends, geometry, motion), prefetch_impulses(row, impulse), prefetch_impulses(row, previous);
    pair.read(row, ends, motion), pair.face(row, geometry);
#endif
    for (int k = 0; k < POINTS; ++k)
        if (in_use(pair.fields.point(k))) pair.push(k, scale_up(row, PUSH + 3 * k, scale, impulse, previous));
#if WITH_ROLLING
    pair.twist(scale_up(row, TWIST, scale, impulse, previous));
#endif
    pair.write(ends, motion);
}
