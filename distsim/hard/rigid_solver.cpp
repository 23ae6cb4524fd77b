// The sweeps of hard/velocity.cpp and hard/overlap.cpp, over rows of several points.
#include "contacts/manifolds/contact.h"
#include "hard/control.h"

// Sums: the square roots of the free bodies' speeds, and their number.
KERNEL add_root_speeds(int body, In<real> motion, int first_counted, Tally<0, 2>& tally) {
    i64 record = i64(body) * MOTION_WORDS;
    if (body < first_counted || motion[record + MOBILITY] == 0) return;
    tally.add(0, square_root(length(read_vec<double>(motion, record)))), tally.count(1, 1);
}

INLINE Vec<Lanes> restart(int row, int field, real scale, Out<real> impulse, Out<real> previous) {
    Vec<Lanes> guess = load_vec<IMPULSE_FIELDS>(previous, row, field) * every_lane(scale);
    store_vec<IMPULSE_FIELDS>(impulse, row, field, guess), store_vec<IMPULSE_FIELDS>(previous, row, field, guess);
    return guess;
}

// The control's parameter is the new step over the old.
ROW_KERNEL warm_start(int row, int range, In<int> ends, In<real> geometry, In<real> inertia, Out<real> motion,
                      Out<real> impulse, Out<real> previous, In<real> control) {
    RigidPair pair(row, ends, inertia, motion);
    Fields fields = {geometry, row, 0};
    for (int k = 0; k < POINTS; ++k) {
        Vec<Lanes> guess = restart(row, 3 * k, control[PARAMETER], impulse, previous);
        if (fields.point(k).in_use()) pair.push(fields.point(k), guess);
        if (WITH_RESTITUTION) store(impulse, tiled<IMPULSE_FIELDS>(row, IMPACT + k), load(previous, tiled<IMPULSE_FIELDS>(row, IMPACT + k)));
    }
    if (WITH_ROLLING) pair.twist(fields, restart(row, TWIST, control[PARAMETER], impulse, previous));
    pair.write(row, ends, motion);
}

// The impulse that the bodies have taken, momentum included.
INLINE Vec<Lanes> extrapolate(int row, int field, real momentum, In<real> impulse, Out<real> previous) {
    Vec<Lanes> last = load_vec<IMPULSE_FIELDS>(impulse, row, field), before = load_vec<IMPULSE_FIELDS>(previous, row, field);
    store_vec<IMPULSE_FIELDS>(previous, row, field, last);
    return last + (last - before) * every_lane(momentum);
}

// The velocity that a change of impulse stands for, squared.
INLINE Lanes squared_error(Fields point, Vec<Lanes> change) {
    Vec<Lanes> normal = point.vector(POINT_NORMAL);
    Lanes along = dot(change, normal);
    Vec<Lanes> error = normal * (along * inverse_or_zero(point[HARD_MASS])) + (change - normal * along) * inverse_or_zero(point[TANGENT_MASS]);
    return dot(error, error);
}

// The control's parameter is 1 / step. A row's residual is that of its worst point.
ROW_KERNEL sweep(int row, int range, In<int> ends, In<real> geometry, In<real> inertia, Out<real> motion,
                 Out<real> impulse, Out<real> previous, In<real> control, Tally<1, 2>& tally) {
    RigidPair pair(row, ends, inertia, motion);
    Fields fields = {geometry, row, 0};
    real momentum = control[MOMENTUM], per_step = control[PARAMETER];
    bool measuring = control[MEASURING] != 0;
    Lanes squared = {};
    Vec<Lanes> loads = {};
    for (int k = 0; k < POINTS; ++k) {
        Fields point = fields.point(k);
        if (!point.in_use()) continue;
        Vec<Lanes> applied = extrapolate(row, 3 * k, momentum, impulse, previous);
        Lanes impact = WITH_RESTITUTION ? load(impulse, tiled<IMPULSE_FIELDS>(row, IMPACT + k)) : Lanes{};
        Impulse next = solve_point(fields, point, pair.velocity(point), applied, impact, per_step);
        store_vec<IMPULSE_FIELDS>(impulse, row, 3 * k, next.total);
        pair.push(point, next.total - applied);
        if (WITH_ROLLING) loads = loads + point.vector(POINT_NORMAL) * next.load;
        if (measuring) squared = larger(squared, squared_error(point, next.total - applied));
    }
    if (WITH_ROLLING) {
        Vec<Lanes> applied = extrapolate(row, TWIST, momentum, impulse, previous);
        Vec<Lanes> twist = solve_rolling(fields, pair.rolling(fields), applied, loads);
        store_vec<IMPULSE_FIELDS>(impulse, row, TWIST, twist);
        pair.twist(fields, twist - applied);
        if (measuring) {
            Vec<Lanes> error = (twist - applied) * inverse_or_zero(fields[ROLLING_MASS]);
            squared += dot(error, error);
        }
    }
    if (measuring) tally_residual(squared, control, tally);
    pair.write(row, ends, motion);
}

// A point that took load while approaching has closed its gap, and rebounds in the next step. So do the
// other points that it stopped, since a face's load may rest on any of them.
ROW_KERNEL note_impacts(int row, int range, In<real> geometry, real slowest, real step, Out<real> impulse) {
    if (!WITH_RESTITUTION) return;
    Fields fields = {geometry, row, 0};
    Lanes zero = {}, pressure = zero, due = zero;
    for (int k = 0; k < POINTS; ++k) {
        if (!fields.point(k).in_use()) continue;
        pressure += dot(load_vec<IMPULSE_FIELDS>(impulse, row, 3 * k), fields.point(k).vector(POINT_NORMAL));
        due += load(impulse, tiled<IMPULSE_FIELDS>(row, IMPACT + k));
    }
    LaneMask struck = (pressure > zero) & (due == zero) & (fields[ROW_RESTITUTION] > zero);
    Lanes first_gap = every_lane(real(HUGE_VALUE));
    for (int pass = 0; pass < 2; ++pass)
        for (int k = 0; k < POINTS; ++k) {
            Fields point = fields.point(k);
            if (!point.in_use()) continue;
            Lanes approach = point[POINT_APPROACH];
            LaneMask loaded = dot(load_vec<IMPULSE_FIELDS>(impulse, row, 3 * k), point.vector(POINT_NORMAL)) > zero;
            if (!pass) first_gap = loaded ? smaller(first_gap, point[POINT_GAP]) : first_gap;
            LaneMask level = (point[NORMAL_MASS] > zero) & (point[POINT_GAP] < first_gap + approach * (step * real(1e-3)));
            if (pass) store(impulse, tiled<IMPULSE_FIELDS>(row, IMPACT + k), struck & (loaded | level) & (approach > every_lane(slowest)) ? approach : zero);
        }
}

// Overlaps up to `slop` stay, and none opens by more than `most` at once: the normals would not hold.
// `pushes` has this sweep's and the last one's. The first sweep, alone in having no momentum, ignores both.
ROW_KERNEL separate(int row, int range, In<int> ends, In<real> geometry, In<real> inertia, real slop, real most,
                    Out<real> shift, Out<real> pushes, In<real> control, Tally<1, 2>& tally) {
    RigidPair pair(row, ends, inertia, shift);
    Lanes zero = {}, worst = zero;
    for (int k = 0; k < POINTS; ++k) {
        Fields point = Fields{geometry, row, 0}.point(k);
        if (!point.in_use()) continue;
        i64 at = tiled<2 * POINTS>(row, 2 * k);
        Lanes last = zero, applied = zero;
        if (control[MOMENTUM] != 0) last = load(pushes, at), applied = last + (last - load(pushes, at + TILE)) * control[MOMENTUM];
        Vec<Lanes> normal = point.vector(POINT_NORMAL);
        Lanes room = larger(point[POINT_GAP] + slop, every_lane(-most)) + dot(pair.velocity(point), normal);
        Lanes next = larger(applied - room * point[HARD_MASS], zero);
        store(pushes, at, next), store(pushes, at + TILE, last);
        pair.push(point, normal * (next - applied));
        if (control[MEASURING] != 0) worst = larger(worst, magnitude(next - applied) * inverse_or_zero(point[HARD_MASS]));
    }
    pair.write(row, ends, shift);
    if (control[MEASURING] != 0) tally_residual(worst * worst, control, tally);
}

// Openings add up along a chain of bodies, and could carry its end through a wall that it has no row for.
KERNEL limit_shifts(int slot, real most, Out<real> shift) {
    i64 at = i64(slot) * TURNED_SHIFT_WORDS;
    real moved = larger(length(read_vec<real>(shift, at)), length(read_vec<real>(shift, at + SPIN)));
    for (int word = 0; word < MOBILITY && moved > most; ++word) shift[at + word] *= most / moved;
}

ROW_KERNEL update_gaps(int row, int range, In<int> ends, In<real> inertia, In<real> shift, Out<real> geometry,
                       Tally<2, 0>& deepest) {
    RigidPair pair(row, ends, inertia, shift);
    for (int k = 0; k < POINTS; ++k) {
        Fields point = Fields{geometry, row, 0}.point(k);
        if (!point.in_use()) continue;
        Lanes gap = point[POINT_GAP] + dot(pair.velocity(point), point.vector(POINT_NORMAL));
        store(geometry, tiled<ROW_FIELDS>(row, point.first + POINT_GAP), gap);
        deepest.raise(1, lane_max(-gap));
        deepest.raise(0, lane_max(WITH_COMPLIANCE ? point[POINT_SAG] - gap : -gap));
    }
}
