// BDF2 as two corrections of a semi-implicit Euler step. `gain` is 2/3 while the step keeps its length.
#include "bodies/records.h"

// trend, for the six velocities of a motion record: the last step's acceleration apart from gravity, then
// how far its mean velocity was from its last.
constexpr int TREND_WORDS = 2 * MOBILITY, LAG = MOBILITY;

KERNEL anticipate(int body, In<real> trend, real gain, real step, Out<real> motion) {
    for (int word = 0; word < MOBILITY; ++word)
        motion[i64(body) * MOTION_WORDS + word] += trend[i64(body) * TREND_WORDS + word] * ((1 - gain) * step);
}

// The lag joins the body's shift, of which the first `moving` words are in use.
KERNEL conclude(int body, In<real> before, In<real> solved, real gx, real gy, real gz, real gain, real step, int words,
                int moving, Out<real> trend, Out<real> shift) {
    i64 record = i64(body) * MOTION_WORDS, at = i64(body) * TREND_WORDS;
    if (solved[record + MOBILITY] == 0) return;
    for (int word = 0; word < MOBILITY; ++word) {
        real change = solved[record + word] - before[record + word] + real(0);
        real lag = trend[at + LAG + word] = (1 - gain) * (trend[at + LAG + word] - change) + real(0);
        trend[at + word] = change / step - (word < SPIN ? Vec<real>{gx, gy, gz}.along(word) : 0);
        if (word < moving) shift[i64(body) * words + word] += lag * step;
    }
}
