// The operators of problem.py.
//
// A vector lies in tiles like the impulses, and is zero where there is no contact. That of a bonded problem
// has one number a point, along its normal, and is zero where there is no bond.
#include "hard/impulses.h"

// The numbers of a problem and of its present sweep. They live on the device, so that recorded programs stay valid.
// UNDAMPED is the step over the step plus the damping time.
enum { PER_STEP, GAIN, RECOVERY_SPEED, UNDAMPED, MEAN_DIAGONAL, OMEGA, SMOOTHING };

// The laws at one point of contact, with a step of any length. An unused law leaves its fields zero.
struct Point {
    Vec<Lanes> normal;
    Lanes normal_mobility, tangent_mobility, friction, gap, leeway;
    Lanes sag, softness, adhesion;

    // The normal speed that the gap allows. An overlap asks for no more than the recovery speed.
    INLINE Lanes bias(In<real> terms) const {
        LaneMask touching = (gap < sag) | (adhesion > Lanes{});
        Lanes rate = every_lane(terms[PER_STEP]) * (touching ? every_lane(terms[UNDAMPED]) : every_lane(1));
        return larger(gap * rate, every_lane(-terms[RECOVERY_SPEED])) - sag * rate + leeway * terms[PER_STEP];
    }
    // A bond forms across a small gap, and pulls it shut with half its cohesion at most. Stiff bonds that
    // pulled harder would conflict, so a hard one just keeps its length.
    INLINE Lanes bond_bias(In<real> terms) const {
        Lanes most = larger(damped_softness(terms) * adhesion / 2, sag * -(terms[PER_STEP] * terms[UNDAMPED]));
        return softness > Lanes{} ? smaller(bias(terms), most) : Lanes{};
    }
    INLINE Lanes damped_softness(In<real> terms) const { return softness * terms[UNDAMPED]; }
    INLINE Lanes diagonal(Lanes own, In<real> terms) const {
        return (terms[MEAN_DIAGONAL] != 0 ? (normal_mobility + 2 * tangent_mobility) * real(1.0 / 3) : own) * terms[GAIN];
    }
    INLINE Lanes normal_diagonal(In<real> terms) const { return diagonal(normal_mobility, terms) + damped_softness(terms); }
    INLINE Lanes tangent_diagonal(In<real> terms) const { return diagonal(tangent_mobility, terms); }

    INLINE Vec<Lanes> over_diagonal(Vec<Lanes> v, bool undo, In<real> terms) const {
        Lanes part = dot(v, normal), along = normal_diagonal(terms), across = tangent_diagonal(terms);
        if (!undo) along = 1 / along, across = 1 / across;
        return normal * (part * along) + (v - normal * part) * across;
    }

    // Where `x` goes against the velocity `u`, which includes the bias and the softness.
    INLINE Impulse project(Vec<Lanes> x, Vec<Lanes> u, real reach, In<real> terms) const {
        Lanes along = normal_diagonal(terms), across = tangent_diagonal(terms);
        Vec<Lanes> stopping = x - u * (reach / across);
        stopping = stopping - normal * dot(stopping, normal);
        Lanes wanted = dot(x, normal) - dot(u, normal) * reach / along + adhesion;
        InCone<Lanes> next = project_on_cone(wanted, stopping, length(stopping), friction, RELAXED_FRICTION, along, across);
        return {normal * (next.load - adhesion) + next.tangential, next.load};
    }
};

INLINE Point point_of(const Pair& pair, int k) {
    Fields at = pair.fields.point(k);
    Point point = {at.vector(NORMAL), pair.normal_mobility(k), pair.tangent_mobility(k), pair.fields[FRICTION], at[GAP], at[LEEWAY]};
    if (WITH_COMPLIANCE) point.sag = at[SAG], point.softness = at[SOFTNESS];
    if (WITH_COHESION) point.adhesion = at[ADHESION];
    return point;
}

// Unrolled, four points need more registers than a GPU has, and take long to compile.
#define EACH_POINT(k) _Pragma("unroll 1") for (int k = 0; k < POINTS; ++k)

// One row of a problem, whose `bonds` are 1 or 0 for each point if it is `bonded`.
struct Row : Pair {
    int row, bonded;
    In<real> bonds;

    INLINE Row(int row, In<int> ends, In<real> geometry, In<real> inertia, In<real> motion, int bonded, In<real> bonds)
        : Pair(row, ends, geometry, inertia, motion), row(row), bonded(bonded), bonds(bonds) {}

    INLINE Point point(int k) const { return point_of(*this, k); }
    INLINE LaneMask active(int k) const { return bonded ? load(bonds, tiled<POINTS>(row, k)) > Lanes{} : used(k); }
    INLINE bool idle(int k) const { return !lane_bits(active(k)); }
    INLINE Vec<Lanes> get(In<real> vector, int k, const Point& at) const {
        return bonded ? at.normal * load(vector, tiled<POINTS>(row, k)) : load_vec<FORCE_FIELDS>(vector, row, 3 * k);
    }
    INLINE void set(Out<real> vector, int k, const Point& at, Vec<Lanes> v) const {
        if (bonded) store(vector, tiled<POINTS>(row, k), active(k) ? dot(v, at.normal) : Lanes{});
        else store_vec<FORCE_FIELDS>(vector, row, 3 * k, where(used(k), v));
    }

    INLINE bool rolls() const { return WITH_ROLLING && !bonded; }
    INLINE Vec<Lanes> get_twist(In<real> vector) const { return load_vec<FORCE_FIELDS>(vector, row, TWIST); }
    INLINE void set_twist(Out<real> vector, Vec<Lanes> v) const {
        LaneMask any = used(0);
        for (int k = 1; k < POINTS; ++k) any = any | used(k);
        store_vec<FORCE_FIELDS>(vector, row, TWIST, where(any, v));
    }

    // The point's part of N x, with b if `affine` is 1.
    INLINE Vec<Lanes> unmet(int k, const Point& at, Vec<Lanes> x, real affine, In<real> terms) const {
        return velocity(k) + at.normal * (at.damped_softness(terms) * dot(x, at.normal) + (bonded ? at.bond_bias(terms) : at.bias(terms)) * affine);
    }
    INLINE Impulse step(const Point& at, Vec<Lanes> x, Vec<Lanes> u, real reach, In<real> terms) const {
        if (bonded) return {x - at.normal * (dot(u, at.normal) * reach / at.normal_diagonal(terms)), Lanes{}};
        return at.project(x, u, reach, terms);
    }
    INLINE Vec<Lanes> step_twist(Vec<Lanes> x, Vec<Lanes> u, Vec<Lanes> loads, real reach, In<real> terms) const {
        return limit_twist(fields, x - u * (reach / (rolling_mobility() * terms[GAIN])), loads);
    }
};

ROW_KERNEL push_bodies(int row, int range, In<int> ends, In<real> geometry, In<real> inertia, Out<real> motion, int bonded,
                       In<real> bonds, In<real> terms, In<real> x) {
    Row r(row, ends, geometry, inertia, motion, bonded, bonds);
    EACH_POINT(k)
        if (!r.idle(k)) r.push(k, r.get(x, k, r.point(k)) * every_lane(terms[GAIN]));
    if (r.rolls()) r.twist(r.get_twist(x) * every_lane(terms[GAIN]));
    r.write(ends, motion);
}

ROW_KERNEL read_velocities(int row, int range, In<int> ends, In<real> geometry, In<real> inertia, In<real> motion, int bonded,
                           In<real> bonds, In<real> terms, In<real> x, real affine, Out<real> result) {
    Row r(row, ends, geometry, inertia, motion, bonded, bonds);
    EACH_POINT(k) {
        if (r.idle(k)) continue;
        Point at = r.point(k);
        r.set(result, k, at, r.unmet(k, at, r.get(x, k, at), affine, terms));
    }
    if (r.rolls()) r.set_twist(result, r.rolling());
}

// Divides each contact's part by its diagonal, or if `undo` multiplies.
ROW_KERNEL precondition(int row, int range, In<int> ends, In<real> geometry, In<real> inertia, In<real> motion, int bonded,
                        In<real> bonds, In<real> terms, In<real> vector, int undo, Out<real> result) {
    Row r(row, ends, geometry, inertia, motion, bonded, bonds);
    EACH_POINT(k) {
        if (r.idle(k)) continue;
        Point at = r.point(k);
        r.set(result, k, at, at.over_diagonal(r.get(vector, k, at), undo, terms));
    }
    if (!r.rolls()) return;
    Lanes diagonal = r.rolling_mobility() * terms[GAIN];
    r.set_twist(result, r.get_twist(vector) * (undo ? diagonal : 1 / diagonal));
}

ROW_KERNEL project(int row, int range, In<int> ends, In<real> geometry, In<real> inertia, In<real> motion, int bonded,
                   In<real> bonds, In<real> terms, In<real> x, In<real> u, real reach, Out<real> result) {
    Row r(row, ends, geometry, inertia, motion, bonded, bonds);
    Vec<Lanes> loads = {};
    EACH_POINT(k) {
        if (r.idle(k)) continue;
        Point at = r.point(k);
        Vec<Lanes> before = r.get(x, k, at), unmet = r.get(u, k, at);
        Impulse next = r.step(at, before, unmet, reach, terms);
        r.set(result, k, at, next.total);
        if (WITH_ROLLING) loads = loads + where(r.used(k), at.normal * next.load);
    }
    if (r.rolls()) r.set_twist(result, r.step_twist(r.get_twist(x), r.get_twist(u), loads, reach, terms));
}

INLINE Vec<Lanes> smoothed(Vec<Lanes> before, Vec<Lanes> after, In<real> terms) {
    return after * every_lane(terms[SMOOTHING]) + before * every_lane(1 - terms[SMOOTHING]);
}

// The bodies take what was stored, after rounding and masking, so that they stay true to `x`.
ROW_KERNEL relax(int row, int range, In<int> ends, In<real> geometry, In<real> inertia, Out<real> motion, int bonded,
                 In<real> bonds, In<real> terms, Out<real> x) {
    Row r(row, ends, geometry, inertia, motion, bonded, bonds);
    Vec<Lanes> loads = {};
    EACH_POINT(k) {
        if (r.idle(k)) continue;
        Point at = r.point(k);
        Vec<Lanes> before = r.get(x, k, at);
        Impulse next = r.step(at, before, r.unmet(k, at, before, 1, terms), terms[OMEGA], terms);
        r.set(x, k, at, smoothed(before, next.total, terms));
        r.push(k, (r.get(x, k, at) - before) * every_lane(terms[GAIN]));
        if (WITH_ROLLING) loads = loads + where(r.used(k), at.normal * next.load);
    }
    if (r.rolls()) {
        Vec<Lanes> before = r.get_twist(x);
        r.set_twist(x, smoothed(before, r.step_twist(before, r.rolling(), loads, terms[OMEGA], terms), terms));
        r.twist((r.get_twist(x) - before) * every_lane(terms[GAIN]));
    }
    r.write(ends, motion);
}

ROW_KERNEL recall(int row, int range, In<int> ends, In<real> geometry, In<real> inertia, In<real> motion, int bonded,
                  In<real> bonds, In<real> terms, In<real> impulse, Out<real> result) {
    Row r(row, ends, geometry, inertia, motion, bonded, bonds);
    EACH_POINT(k)
        if (!r.idle(k)) r.set(result, k, r.point(k), load_vec<IMPULSE_FIELDS>(impulse, row, 3 * k));
    if (r.rolls()) r.set_twist(result, load_vec<IMPULSE_FIELDS>(impulse, row, TWIST));
}

// Adding zero clears the sign of a zero, which depends on the rows that shared a vector.
ROW_KERNEL keep(int row, int range, In<real> x, In<real> carried, Out<real> impulse) {
    for (int field = 0; field < IMPULSE_FIELDS; ++field) {
        i64 at = tiled<IMPULSE_FIELDS>(row, field);
        store(impulse, at, field < FORCE_FIELDS ? load(x, tiled<FORCE_FIELDS>(row, field)) + real(0) : load(carried, at));
    }
}

// Bonds the points that touch, with the pressures of `start`. All else in `swept` is applied as it is.
ROW_KERNEL make_bonds(int row, int range, In<int> ends, In<real> geometry, In<real> inertia, In<real> motion, In<real> start,
                      In<real> swept, Out<real> bonds, Out<real> pressures, Out<real> applied) {
    Row r(row, ends, geometry, inertia, motion, 0, bonds);
    EACH_POINT(k) {
        if (r.idle(k)) continue;
        Point at = r.point(k);
        Vec<Lanes> impulse = r.get(swept, k, at);
        LaneMask bond = r.used(k) & (at.adhesion > Lanes{});
        store(bonds, tiled<POINTS>(row, k), bond ? every_lane(1) : Lanes{});
        store(pressures, tiled<POINTS>(row, k), bond ? dot(r.get(start, k, at), at.normal) : Lanes{});
        r.set(applied, k, at, impulse - where(bond, at.normal * dot(impulse, at.normal)));
    }
    if (r.rolls()) r.set_twist(applied, r.get_twist(swept));
}

// Adds the pressures to `x` again. Sum: the touching points that are pulled harder than their cohesion.
ROW_KERNEL add_pressures(int row, int range, In<int> ends, In<real> geometry, In<real> inertia, In<real> motion,
                         In<real> pressures, Out<real> x, Tally<0, 1>& strained) {
    Row r(row, ends, geometry, inertia, motion, 0, pressures);
    EACH_POINT(k) {
        if (r.idle(k)) continue;
        Point at = r.point(k);
        Lanes pressure = load(pressures, tiled<POINTS>(row, k));
        r.set(x, k, at, r.get(x, k, at) + at.normal * pressure);
        strained.count(0, lane_count(r.used(k) & (at.adhesion > Lanes{}) & (pressure < -at.adhesion)));
    }
}
