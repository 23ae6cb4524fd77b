#include "contacts/contact.h"
#include "hard/control.h"

INLINE Vec<Lanes> restart(int row, int field, real scale, Out<real> impulse, Out<real> previous) {
    Vec<Lanes> guess = load_vec<IMPULSE_FIELDS>(previous, row, field) * every_lane(scale);
    store_vec<IMPULSE_FIELDS>(impulse, row, field, guess), store_vec<IMPULSE_FIELDS>(previous, row, field, guess);
    return guess;
}

// The control's parameter is the new step over the old.
ROW_KERNEL warm_start(int row, int range, In<int> ends, In<real> geometry, In<real> control, Out<real> motion,
                      Out<real> impulse, Out<real> previous) {
    SweptPair pair;
    pair.read(row, ends, motion), pair.face(row, geometry);
#if WITH_ROLLING
    pair.twist(restart(row, TWIST, control[PARAMETER], impulse, previous));
#endif
    pair.push(restart(row, 0, control[PARAMETER], impulse, previous));
    if (WITH_RESTITUTION) store(impulse, tiled<IMPULSE_FIELDS>(row, IMPACT), load(previous, tiled<IMPULSE_FIELDS>(row, IMPACT)));
    pair.write(ends, motion);
}

// The impulse that the bodies have taken, momentum included.
INLINE Vec<Lanes> extrapolate(int row, int field, real momentum, In<real> impulse, Out<real> previous) {
    Vec<Lanes> last = load_vec<IMPULSE_FIELDS>(impulse, row, field), before = load_vec<IMPULSE_FIELDS>(previous, row, field);
    store_vec<IMPULSE_FIELDS>(previous, row, field, last);
    return fused(last - before, every_lane(momentum), last);
}

// The control's parameter is 1 / step.
ROW_KERNEL sweep(int first, Batch batch, In<int> ends, In<real> geometry, Out<real> motion, Out<real> impulse,
                 Out<real> previous, real per_weight, In<real> control, Tally<1, 2>& tally) {
    SweptPair pairs[Batch::MOST];
    real momentum = control[MOMENTUM], per_step = control[PARAMETER];
    bool measuring = control[MEASURING] != 0;
    ROLLED for (int k = 0; k < batch.vectors; ++k) pairs[k].read(first + k * LANES, ends, motion);
    ROLLED for (int k = 0; k < batch.vectors; ++k) {
        int row = first + k * LANES;
        SweptPair& pair = pairs[k];
        pair.face(row, geometry);
        Lanes normal_mobility = pair.normal_mobility(), tangent_mobility = pair.tangent_mobility(), squared = {};
        Vec<Lanes> applied = extrapolate(row, 0, momentum, impulse, previous);
        Lanes impact = WITH_RESTITUTION ? load(impulse, tiled<IMPULSE_FIELDS>(row, IMPACT)) : Lanes{};
        Impulse next = solve_contact(pair, applied, impact, per_step);
        store_vec<IMPULSE_FIELDS>(impulse, row, 0, next.total);
        Vec<Lanes> change = next.total - applied;
        pair.push(change);
#if WITH_ROLLING
        applied = extrapolate(row, TWIST, momentum, impulse, previous);
        Vec<Lanes> twist = solve_rolling(pair, applied, next.load), twisted = twist - applied;
        store_vec<IMPULSE_FIELDS>(impulse, row, TWIST, twist);
        pair.twist(twisted);
        if (measuring) twisted = twisted * pair.rolling_mobility(), squared = dot(twisted, twisted);
#endif
        if (!measuring) continue;
        Lanes along = dot(change, pair.normal);
        Vec<Lanes> error = pair.normal * (along * normal_mobility) + (change - pair.normal * along) * tangent_mobility;
        tally_residual(squared + dot(error, error), control, tally);
        tally.count(1, lane_total(smaller(next.load * normal_mobility * (per_step * per_weight), every_lane(65536))));
    }
    ROLLED for (int k = 0; k < batch.vectors; ++k) pairs[k].write(ends, motion);
}

// A contact that took load while approaching has closed its gap, and rebounds in the next step.
ROW_KERNEL note_impacts(int row, int range, In<real> geometry, real slowest, Out<real> impulse) {
    if (!WITH_RESTITUTION) return;
    Lanes zero = {}, approach = load(geometry, tiled<GEOMETRY_FIELDS>(row, APPROACH));
    Lanes pressure = dot(load_vec<IMPULSE_FIELDS>(impulse, row, 0), load_vec<GEOMETRY_FIELDS>(geometry, row, NORMAL));
    LaneMask hit = (pressure > zero) & (approach > every_lane(slowest)) & (load(impulse, tiled<IMPULSE_FIELDS>(row, IMPACT)) == zero) &
                   (load(geometry, tiled<GEOMETRY_FIELDS>(row, RESTITUTION)) > zero);
    store(impulse, tiled<IMPULSE_FIELDS>(row, IMPACT), hit ? approach : zero);
}
