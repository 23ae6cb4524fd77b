// BDF2 as two corrections of a semi-implicit Euler step. `gain` is 2/3 while the step keeps its length.
#include "bodies/records.h"

// trend, for the six velocities of a motion record: the last step's acceleration by contacts, then
// how far its mean velocity was from its last.
constexpr int TREND_WORDS = 2 * MOBILITY, LAG = MOBILITY;

KERNEL anticipate(int body, In<real> trend, real gain, real step, Out<real> motion) {
    for (int word = 0; word < MOBILITY; ++word)
        motion[i64(body) * MOTION_WORDS + word] += trend[i64(body) * TREND_WORDS + word] * ((1 - gain) * step);
}

// The lag joins the body's shift.
KERNEL conclude(int body, In<real> before, In<real> solved, In<double> acceleration, int stride, real gain, real step,
                Out<real> trend, Out<real> shift) {
    i64 record = i64(body) * MOTION_WORDS, at = i64(body) * TREND_WORDS;
    if (solved[record + MOBILITY] == 0) return;
    for (int word = 0; word < MOBILITY; ++word) {
        real change = solved[record + word] - before[record + word] + real(0);
        real lag = trend[at + LAG + word] = (1 - gain) * (trend[at + LAG + word] - change) + real(0);
        trend[at + word] = change / step - real(acceleration[i64(body) * stride + word]);
        if (WITH_MANIFOLDS || word < SPIN) shift[i64(body) * SHIFT_WORDS + word] += lag * step;
    }
}
