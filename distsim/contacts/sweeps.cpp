#include "backend/sweep_control.h"

KERNEL begin_block(int only, int first, int count, real cap, real parameter, real per_square, Out<real> control) {
    control[SWEEP] = first, control[REMAINING] = count, control[MOMENTUM_CAP] = cap;
    control[PARAMETER] = parameter, control[PER_SQUARE] = per_square;
}

// Like Nesterov's sequence, but sooner, and capped: with Coulomb friction the problem is not convex, and more never settles.
INLINE void advance(Out<real> control) {
    real sweep = control[SWEEP];
    control[MOMENTUM] = smaller(sweep / (sweep + 2), control[MOMENTUM_CAP]);
    control[SWEEP] = sweep + 1;
    control[REMAINING] -= 1;
    control[MEASURING] = control[REMAINING] == 0;
}

KERNEL begin_sweep(int only, Out<real> control) { advance(control); }

KERNEL begin_two_sweeps(int only, Out<real> first, Out<real> control) {
    advance(control);
    for (int word = 0; word <= IDLE; ++word) first[word] = control[word];
    advance(control);
}

// Bodies take at once the momentum that each row adds to its own impulse when the sweep reaches it.
template <int WORDS> INLINE void extrapolate(i64 body, real momentum, Out<real> records, Out<real> previous) {
    real now[WORDS], before[WORDS];
    read_record(records, body * WORDS, now), read_record(previous, body * WORDS, before);
    write_record(previous, body * WORDS, now);
    for (int word = 0; word < WORDS; ++word) now[word] += (now[word] - before[word]) * momentum;
    write_record(records, body * WORDS, now);
}

// In a CPU's waves. Only a GPU's sweeps are ever IDLE.
KERNEL extrapolate_listed_4(int entry, In<int> bodies, In<real> control, Out<real> records, Out<real> previous) {
    extrapolate<4>(bodies[entry], control[MOMENTUM], records, previous);
}

KERNEL extrapolate_listed_8(int entry, In<int> bodies, In<real> control, Out<real> records, Out<real> previous) {
    extrapolate<8>(bodies[entry], control[MOMENTUM], records, previous);
}

KERNEL extrapolate_4(int body, In<real> control, Out<real> records, Out<real> previous) {
    if (!control[IDLE]) extrapolate<4>(body, control[MOMENTUM], records, previous);
}

KERNEL extrapolate_8(int body, In<real> control, Out<real> records, Out<real> previous) {
    if (!control[IDLE]) extrapolate<8>(body, control[MOMENTUM], records, previous);
}
