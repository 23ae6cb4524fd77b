// How hard the contacts are pressed or pulled. loads.py gives the reasons.
#include "contacts/pair.h"

// A row's load is its impulse over its mass, times `scale`. Sums, in whole counts: the loads, and their squares.
ROW_KERNEL add_loads(int row, int range, In<int> ends, In<real> geometry, In<real> inertia, In<real> motion, In<real> impulse,
                     real scale, Tally<0, 2>& tally) {
    prefetch_impulses(row, impulse);
    Pair pair(row, ends, geometry, inertia, motion);
    Vec<Lanes> push = {};
    for (int k = 0; k < POINTS; ++k) push = push + load_vec<IMPULSE_FIELDS>(impulse, row, PUSH + 3 * k);
    Lanes load = smaller(length(push) * (pair.mobility(0) + pair.mobility(1)) * scale, every_lane(8192));
    tally.count(0, lane_total(load)), tally.count(1, lane_total(load * load));
}
