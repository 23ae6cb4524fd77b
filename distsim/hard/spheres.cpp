// The velocity and position passes over the rows of spheres. manifolds.cpp has the same kernels.
#include "hard/gates.h"
#include "hard/sphere_contact.h"

// The control's parameter is the new step over the old.
ROW_KERNEL warm_start(int row, int range, In<int> ends, In<real> geometry, In<real> inertia, Out<real> motion,
                      Out<real> impulse, Out<real> previous, In<real> control) {
    SweptPair pair;
    prefetch_pair<MOTION_WORDS>(row, ends, geometry, motion), prefetch_impulses(row, impulse), prefetch_impulses(row, previous);
    pair.read(row, ends, motion), pair.face(row, geometry);
#if WITH_ROLLING
    pair.twist(restart(row, TWIST, control[PARAMETER], impulse, previous));
#endif
    pair.push(0, restart(row, PUSH, control[PARAMETER], impulse, previous));
    copy_other_history(row, previous, impulse);
    pair.write(ends, motion);
}

// Where bodies rebound, the impact pass has most contacts, and whole vectors of rows neither bear nor need an impulse.
constexpr bool SKIPS_IDLE = LANES > 1 && WITH_RESTITUTION && !(WITH_ROLLING || WITH_COHESION || RELAXED_FRICTION);
INLINE LaneMask is_nonzero(Vec<Lanes> v) { return (v.x != Lanes{}) | (v.y != Lanes{}) | (v.z != Lanes{}); }

// The control's parameter is 1 / step.
ROW_KERNEL sweep(int first, Batch batch, In<int> ends, In<real> geometry, In<real> inertia, Out<real> motion,
                 Out<real> impulse, Out<real> previous, real per_weight, In<real> control, Tally<1, 2>& tally) {
    SweptPair pairs[Batch::MOST];
    real momentum = control[MOMENTUM], per_step = control[PARAMETER];
    bool measuring = control[MEASURING] != 0;
    Vec<Lanes> held[Batch::MOST];
    Unlimited wanted[Batch::MOST];
    Residuals residuals;
    Lanes loads = {};
    int busy[Batch::MOST], count = 0;
    ROLLED for (int k = 0; k < batch.vectors; ++k) {
        pairs[k].read(first + k * LANES, ends, motion);
        prefetch_rows<END_FIELDS>(ends, first + k * LANES, 512);
    }
    ROLLED for (int k = 0; k < batch.vectors; ++k) {
        int row = first + k * LANES;
        SweptPair pair = pairs[k];
        prefetch_geometry(geometry, row);
        pair.face(row, geometry);
        Vec<Lanes> last = load_vec<IMPULSE_FIELDS>(impulse, row, PUSH);
        held[k] = extrapolate(row, PUSH, momentum, impulse, previous);
        wanted[k] = stop_contact(pair, held[k], per_step);
        busy[count] = k, count += !SKIPS_IDLE || lane_bits((wanted[k].load > Lanes{}) | is_nonzero(last) | is_nonzero(held[k]));
    }
    ROLLED for (int turn = 0; turn < count; ++turn) {
        int k = SKIPS_IDLE ? busy[turn] : turn, row = first + k * LANES;
        SweptPair pair = pairs[k];
        prefetch_rows<IMPULSE_FIELDS>(impulse, row), prefetch_rows<IMPULSE_FIELDS>(previous, row);
        pair.face(row, geometry);
        Lanes normal_mobility = pair.normal_mobility(0), tangent_mobility = pair.tangent_mobility(0), squared = {};
        Vec<Lanes> applied = held[k];
        Impulse next = limit_contact(pair, wanted[k]);
        store_vec<IMPULSE_FIELDS>(ALTERNATING ? previous : impulse, row, PUSH, next.total);
        Vec<Lanes> change = next.total - applied;
        pair.push(0, change);
#if WITH_ROLLING
        applied = extrapolate(row, TWIST, momentum, impulse, previous);
        Vec<Lanes> twist = solve_rolling(pair, applied, next.load), twisted = twist - applied;
        store_vec<IMPULSE_FIELDS>(ALTERNATING ? previous : impulse, row, TWIST, twist);
        pair.twist(twisted);
        if (measuring) twisted = twisted * pair.rolling_mobility(), squared = dot(twisted, twisted);
#endif
        pairs[k].take_pushes(pair);
        if (!measuring) continue;
        Lanes along = dot(change, pair.normal);
        Vec<Lanes> error = pair.normal * (along * normal_mobility) + (change - pair.normal * along) * tangent_mobility;
        residuals.add(squared + dot(error, error), control);
        loads += whole_counts(next.load * normal_mobility * (per_step * per_weight));
    }
    if (measuring) residuals.fold_into(tally), tally.count(1, lane_total(loads));
    ROLLED for (int turn = 0; turn < count; ++turn) {
        int k = SKIPS_IDLE ? busy[turn] : turn;
        SweptPair pair = pairs[k];
        pair.face(first + k * LANES, geometry), pair.write(ends, motion);
    }
}

struct ShiftedPair {
    Lanes gap, opening, mobility;
    Vec<Lanes> normal;

    INLINE ShiftedPair(int row, In<int> ends, In<real> geometry, In<real> shift) {
        Lanes words[SHIFT_WORDS];
        gather_relative(shift, ends, tiled<END_FIELDS>(row, 0), tiled<END_FIELDS>(row, 1), words);
        normal = load_vec<GEOMETRY_FIELDS>(geometry, row, NORMAL);
        gap = load(geometry, tiled<GEOMETRY_FIELDS>(row, GAP));
        opening = fused_dot(vec_of(words), normal), mobility = words[SHIFT_MOBILITY];
    }
};

// Overlaps up to the control's parameter stay, and none opens by more than `most` at once: the normals would not hold.
// `pushes` has this sweep's and the last one's. The first sweep, alone in having no momentum, ignores both.
ROW_KERNEL separate(int first, Batch batch, In<int> ends, In<real> geometry, In<real> inertia, real most,
                    Out<real> shift, Out<real> pushes, In<real> control, Tally<1, 2>& tally) {
    if (control[IDLE]) return;
    Lanes changes[Batch::MOST], zero = {};
    Residuals residuals;
    ROLLED for (int k = 0; k < batch.vectors; ++k) {
        int row = first + k * LANES;
        prefetch_rows<END_FIELDS>(ends, row), prefetch_rows<GEOMETRY_FIELDS, GAP + 1>(geometry, row), prefetch_rows<2>(pushes, row);
        ShiftedPair pair(row, ends, geometry, shift);
        Lanes last = zero, applied = zero;
        if (control[MOMENTUM] != 0) {
            last = load(pushes, tiled<2>(row, 0));
            applied = fused(last - load(pushes, tiled<2>(row, 1)), every_lane(control[MOMENTUM]), last);
        }
        Lanes next = larger(applied - (larger(pair.gap + control[PARAMETER], every_lane(-most)) + pair.opening) / pair.mobility, zero);
        store(pushes, tiled<2>(row, 0), next), store(pushes, tiled<2>(row, 1), last);
        Lanes error = (changes[k] = next - applied) * pair.mobility;
        if (control[MEASURING] != 0) residuals.add(error * error, control);
    }
    if (control[MEASURING] != 0) residuals.fold_into(tally);
    ROLLED for (int k = 0; k < batch.vectors; ++k) {
        if (!lane_bits(changes[k] != zero)) continue;  // Most contacts push nothing.
        int row = first + k * LANES;
        Lanes kicks[SHIFT_WORDS] = {};
        set_vec(kicks, load_vec<GEOMETRY_FIELDS>(geometry, row, NORMAL) * changes[k]);
        scatter_kicks(shift, ends, tiled<END_FIELDS>(row, 0), tiled<END_FIELDS>(row, 1), kicks);
    }
}

// Openings add up along a chain of bodies, and could carry its end through a wall that it has no row for.
// The tally is that of update_gaps. Its last maximum is the longest shift.
KERNEL limit_shifts(int slot, In<real> site, real most_opening, In<int> finishing, Out<real> shift, Tally<3, 0>& extremes) {
    if (!finishing[0]) return;
    Vec<real> moved = read_vec<real>(shift, i64(slot) * SHIFT_WORDS);
    real most = real(0.25f) * site[i64(slot) * SITE_WORDS + RADIUS];
    extremes.raise(2, smaller(length(moved), most));
    if (dot(moved, moved) > most * most) write_vec(shift, i64(slot) * SHIFT_WORDS, moved * (most / length(moved)));
}

ROW_KERNEL update_gaps(int row, int range, In<int> ends, In<real> inertia, In<real> shift, In<int> finishing, Out<real> geometry,
                       Tally<3, 0>& deepest) {
    if (!finishing[0]) return;
    prefetch_pair<SHIFT_WORDS>(row, ends, geometry, shift);
    ShiftedPair pair(row, ends, geometry, shift);
    store(geometry, tiled<GEOMETRY_FIELDS>(row, GAP), pair.gap + pair.opening);
    Lanes sag = WITH_COMPLIANCE ? load(geometry, tiled<GEOMETRY_FIELDS>(row, SAG)) : Lanes{};
    deepest.raise(1, lane_max(-(pair.gap + pair.opening)));
    deepest.raise(0, lane_max(sag - (pair.gap + pair.opening)));
}
