// What changes from sweep to sweep lives on the device, so that one recorded iteration serves for all.
enum {
    MOMENTUM,     // The share of the last sweep's change that is added before this one.
    MEASURING,    // Whether this sweep tallies its residual.
    PARAMETER,    // The kernel's own.
    PER_SQUARE,   // Counts in the tally for a squared residual of 1.
    SWEEP,        // Sweeps since the momentum started.
    REMAINING,    // Sweeps left in this block.
    MOMENTUM_CAP,
    IDLE,         // Whether a GPU skips these sweeps: see hard/gates.h.
};

// Of x >= 0: rounded down, and capped, so that the counts of a batch add up exactly in any order.
INLINE Lanes whole_counts(Lanes x) {
    constexpr real WITHOUT_FRACTION = sizeof(real) == 4 ? 0x1p23 : 0x1p52;
    x = smaller(x, every_lane(65536));
    Lanes nearest = x + WITHOUT_FRACTION - WITHOUT_FRACTION;
    return nearest > x ? nearest - 1 : nearest;
}

// Of a batch. In the tally, the maximum is the largest squared residual, and the first sum all of them in counts.
struct Residuals {
    Lanes largest = {}, counts = {};

    INLINE void add(Lanes squared, In<real> control) {
        largest = larger(squared, largest), counts += whole_counts(squared * control[PER_SQUARE]);
    }
    INLINE void fold_into(Tally<1, 2>& tally) const { tally.raise(0, lane_max(largest)), tally.count(0, lane_total(counts)); }
};

INLINE void tally_residual(Lanes squared, In<real> control, Tally<1, 2>& tally) {
    Residuals residuals;
    residuals.add(squared, control), residuals.fold_into(tally);
}
