// Frictional contact between two spheres.
#include "bodies/records.h"
#include "contacts/rows.h"

struct SphereRow {
    Vec<Lanes> normal;
    In<real> geometry;
    int row;

    INLINE void face(int at, In<real> rows) { row = at, geometry = rows, normal = load_vec<GEOMETRY_FIELDS>(rows, at, NORMAL); }
    INLINE Lanes field(int which) const { return load(geometry, tiled<GEOMETRY_FIELDS>(row, which)); }
};

// One row's view of its two bodies.
struct SpherePair : SphereRow {
    Lanes a[MOTION_WORDS], b[MOTION_WORDS];

    INLINE SpherePair() {}
    INLINE SpherePair(int row, In<int> ends, In<real> geometry, In<real> motion) { read(row, ends, motion), face(row, geometry); }
    INLINE void read(int row, In<int> ends, In<real> motion) {
        gather(motion, ends, tiled<END_FIELDS>(row, 0), a), gather(motion, ends, tiled<END_FIELDS>(row, 1), b);
    }
    INLINE void write(In<int> ends, Out<real> motion) const {
        Lanes of_a[MOTION_WORDS], of_b[MOTION_WORDS];
        UNROLL for (int word = 0; word < MOTION_WORDS; ++word) of_a[word] = a[word], of_b[word] = b[word];
        scatter(motion, ends, tiled<END_FIELDS>(row, 0), of_a), scatter(motion, ends, tiled<END_FIELDS>(row, 1), of_b);
    }

    // Of b's surface against a's.
    INLINE Vec<Lanes> velocity() const {
        return vec_of(b) - vec_of(a) - fused_cross(vec_of(a + SPIN) + vec_of(b + SPIN), normal);
    }
    INLINE Lanes normal_mobility() const { return a[MOBILITY] + b[MOBILITY]; }
    INLINE Lanes tangent_mobility() const { return normal_mobility() + (a[SPIN_MOBILITY] + b[SPIN_MOBILITY]); }
    INLINE void push(Vec<Lanes> impulse) {
        Vec<Lanes> moment = fused_cross(impulse, normal);
        add_scaled(a, impulse, -a[MOBILITY]), add_scaled(a + SPIN, moment, a[SPIN_MOBILITY]);
        add_scaled(b, impulse, b[MOBILITY]), add_scaled(b + SPIN, moment, b[SPIN_MOBILITY]);
    }

    // The relative angular velocity times the reduced radius, and the same for rolling as above.
    INLINE Vec<Lanes> rolling() const { return vec_of(b + SPIN) * field(CURVATURE + 1) - vec_of(a + SPIN) * field(CURVATURE); }
    INLINE Lanes rolling_mobility() const {
        return a[SPIN_MOBILITY] * field(CURVATURE) * field(CURVATURE) + b[SPIN_MOBILITY] * field(CURVATURE + 1) * field(CURVATURE + 1);
    }
    INLINE void twist(Vec<Lanes> impulse) {
        add_scaled(a + SPIN, impulse, -(a[SPIN_MOBILITY] * field(CURVATURE)));
        add_scaled(b + SPIN, impulse, b[SPIN_MOBILITY] * field(CURVATURE + 1));
    }
};

// The same at half the traffic, for one push and no rolling: all that sliding needs is sums over the two.
struct RelativePair : SphereRow {
    Lanes words[MOTION_WORDS];  // After `push`, the impulse and its moment.

    INLINE void read(int row, In<int> ends, In<real> motion) {
        gather_relative(motion, ends, tiled<END_FIELDS>(row, 0), tiled<END_FIELDS>(row, 1), words);
    }
    INLINE void write(In<int> ends, Out<real> motion) const {
        Lanes kicks[MOTION_WORDS] = {words[0], words[1], words[2], words[3], words[4], words[5]};
        scatter_kicks(motion, ends, tiled<END_FIELDS>(row & -LANES, 0), tiled<END_FIELDS>(row & -LANES, 1), kicks);
    }
    INLINE Vec<Lanes> velocity() const { return vec_of(words) - fused_cross(vec_of(words + SPIN), normal); }
    INLINE Lanes normal_mobility() const { return words[MOBILITY]; }
    INLINE Lanes tangent_mobility() const { return words[MOBILITY] + words[SPIN_MOBILITY]; }
    INLINE void push(Vec<Lanes> impulse) { set_vec(words, impulse), set_vec(words + SPIN, fused_cross(impulse, normal)); }
};

// A GPU has nothing to transpose, and registers to spare.
#if WITH_ROLLING || defined(__CUDACC__)
using SweptPair = SpherePair;
#else
using SweptPair = RelativePair;
#endif

struct Impulse {
    Vec<Lanes> total;
    Lanes load;  // What friction is proportional to: the normal part plus the adhesion.
};

INLINE Vec<Lanes> limit_length(Vec<Lanes> v, Lanes size, Lanes limit) { return v * (size > limit ? limit / size : every_lane(1)); }

// The normal impulse that would just close the gap within the step. An overlap is left to the position
// pass, because pushing it out here would pump energy into the bed.
template <class Pair> INLINE Lanes closing_impulse(const Pair& pair, Lanes applied, Lanes speed, real per_step) {
    Lanes room = larger(pair.field(GAP), Lanes{});
    if (!WITH_COMPLIANCE) return applied - fused(room, every_lane(per_step), speed) / pair.normal_mobility();
    Lanes softness = pair.field(SOFTNESS);
    return applied - (speed + (room - pair.field(SAG)) * per_step + softness * applied) / (pair.normal_mobility() + softness);
}

// Newton's law for the `impact` of the step before. Uncapped, a light body that is pinned under a heavy
// one would throw it off at its own speed; the cap is twice what a free pair needs.
template <class Pair> INLINE Lanes rebound_impulse(const Pair& pair, Lanes applied, Lanes speed, Lanes impact) {
    Lanes rebound = pair.field(RESTITUTION) * impact;
    Lanes needed = smaller(applied + (rebound - speed) / pair.normal_mobility(), 2 * (impact + rebound) * pair.field(FREE_MASS));
    return impact > Lanes{} ? needed : every_lane(-HUGE_VALUE);
}

// The exact solution for one contact, the others held. For spheres the normal and tangential rows do not
// couple, so Coulomb's law is two clamps.
template <class Pair> INLINE Impulse solve_contact(const Pair& pair, Vec<Lanes> applied, Lanes impact, real per_step) {
    Vec<Lanes> normal = pair.normal, velocity = pair.velocity();
    Lanes applied_normal = fused_dot(applied, normal), speed = fused_dot(velocity, normal), friction = pair.field(FRICTION);
    Lanes wanted = closing_impulse(pair, applied_normal, speed, per_step);
    if (WITH_RESTITUTION) wanted = larger(wanted, rebound_impulse(pair, applied_normal, speed, impact));
    if (WITH_COHESION) wanted += pair.field(ADHESION);

    Lanes resistance = -1 / pair.tangent_mobility();
    Vec<Lanes> stopping = fused(normal, -fused(speed, resistance, applied_normal), fused(velocity, resistance, applied));
    Lanes shear = square_root(fused_dot(stopping, stopping)), load = larger(wanted, Lanes{});
    if (RELAXED_FRICTION) {
        // The nearest point of the cone in the metric of the mobilities: sliding adds to the load.
        Lanes weight = pair.tangent_mobility() * friction, mobility = pair.normal_mobility();
        if (WITH_COMPLIANCE) mobility += pair.field(SOFTNESS);
        load = larger(load, (mobility * wanted + weight * shear) / (mobility + weight * friction));
    }
    Lanes pressure = WITH_COHESION ? load - pair.field(ADHESION) : load;
    return {fused(normal, pressure, limit_length(stopping, shear, friction * load)), load};
}

INLINE Vec<Lanes> solve_rolling(const SpherePair& pair, Vec<Lanes> applied, Lanes load) {
    Vec<Lanes> stopping = applied - pair.rolling() * (1 / pair.rolling_mobility());
    Lanes spinning = dot(stopping, pair.normal), most_spinning = pair.field(SPINNING_FRICTION) * load;
    Vec<Lanes> rolling = stopping - pair.normal * spinning;
    return pair.normal * clamp(spinning, -most_spinning, most_spinning) +
           limit_length(rolling, length(rolling), pair.field(ROLLING_FRICTION) * load);
}
