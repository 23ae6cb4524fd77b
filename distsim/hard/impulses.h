// What the kernels of every solver do with a row's impulses.
#include "backend/sweep_control.h"
#include "contacts/pair.h"
#include "laws/cone.h"

struct Impulse {
    Vec<Lanes> total;
    Lanes load;  // As in InCone.
};

// For a row of several points. `loads` is the sum of their normals, each times its load.
INLINE Vec<Lanes> limit_twist(Fields row, Vec<Lanes> stopping, Vec<Lanes> loads) {
    Lanes load = length(loads);
    return limit_twist(stopping, loads * inverse_or_zero(load), row[ROLLING_FRICTION] * load, row[SPINNING_FRICTION] * load);
}

// In any lane. The others take no impulse, so no result depends on which rows share a vector.
INLINE bool in_use(Fields point) { return !WITH_MANIFOLDS || lane_bits(point[NORMAL_MASS] > Lanes{}); }

// The last step's impulse, scaled, as the first guess.
INLINE Vec<Lanes> restart(int row, int field, real scale, Out<real> impulse, Out<real> previous) {
    Vec<Lanes> guess = load_vec<IMPULSE_FIELDS>(previous, row, field) * every_lane(scale);
    store_vec<IMPULSE_FIELDS>(impulse, row, field, guess), store_vec<IMPULSE_FIELDS>(previous, row, field, guess);
    return guess;
}

// Solvers pass on the history that is not an impulse.
INLINE void copy_other_history(int row, In<real> previous, Out<real> impulse) {
    for (int field = FORCE_FIELDS; field < IMPULSE_FIELDS; ++field)
        store(impulse, tiled<IMPULSE_FIELDS>(row, field), load(previous, tiled<IMPULSE_FIELDS>(row, field)));
}

// In a GPU's layers the two arrays change roles at every sweep, and the new impulse overwrites the previous one.
#ifdef PARTS
constexpr bool ALTERNATING = true;
#else
constexpr bool ALTERNATING = false;
#endif

// The impulse that the bodies have taken, momentum included.
INLINE Vec<Lanes> extrapolate(int row, int field, real momentum, In<real> impulse, Out<real> previous) {
    Vec<Lanes> last = load_vec<IMPULSE_FIELDS>(impulse, row, field), before = load_vec<IMPULSE_FIELDS>(previous, row, field);
    if (!ALTERNATING) store_vec<IMPULSE_FIELDS>(previous, row, field, last);
    return WITH_MANIFOLDS ? last + (last - before) * every_lane(momentum) : fused(last - before, every_lane(momentum), last);
}
