// A vector of rows with their two bodies, for kernels that serve spheres and manifolds alike.
//
// `Pair(row, ends, geometry, inertia, records)` reads the bodies' motions or shifts, and `write` puts them back.
// It has `fields`, `mobility(end)`, and for point k: `used`, `normal_mobility`, `tangent_mobility`, `velocity`
// (of b's surface against a's) and `push` (an impulse on b). `rolling`, `rolling_mobility` and `twist` are the
// same for the relative angular velocity times the reduced radius.
#include "bodies/rotation.h"
#include "contacts/rows.h"

// The fields of the rows, or of one point of each.
struct Fields {
    In<real> geometry;
    int row, first;

    INLINE Lanes operator[](int which) const { return load(geometry, tiled<GEOMETRY_FIELDS>(row, first + which)); }
    INLINE Vec<Lanes> vector(int which) const { return load_vec<GEOMETRY_FIELDS>(geometry, row, first + which); }
    INLINE Fields point(int k) const { return {geometry, row, k * POINT_FIELDS}; }
};

INLINE Lanes inverse_or_zero(Lanes x) { return x > Lanes{} ? 1 / x : Lanes{}; }
INLINE Vec<Lanes> where(LaneMask mask, Vec<Lanes> v) { return {mask ? v.x : Lanes{}, mask ? v.y : Lanes{}, mask ? v.z : Lanes{}}; }

// At one end of the rows, from `Graph.accelerations`: a record of four words for `each` slot, or else one for all.
INLINE Vec<Lanes> free_acceleration(In<real> accelerations, int each, In<int> ends, int row, int end, Lanes mobility) {
    Lanes words[4] = {every_lane(accelerations[0]), every_lane(accelerations[1]), every_lane(accelerations[2])};
    if (each) gather(accelerations, ends, tiled<END_FIELDS>(row, end), words);
    return where(mobility > Lanes{}, vec_of(words));
}

#if WITH_MANIFOLDS
#include "contacts/manifolds/pair.h"
#else
#include "contacts/spheres/pair.h"
#endif
