// A vector of rows with their two bodies, for kernels that serve spheres and manifolds alike.
//
// `Pair(row, ends, geometry, inertia, records)` reads the bodies' motions or shifts, and `write` puts them back.
// It has `fields`, `mobility(end)`, and for point k: `used`, `normal_mobility`, `tangent_mobility`, `velocity`
// (of b's surface against a's) and `push` (an impulse on b). `rolling`, `rolling_mobility` and `twist` are the
// same for the relative angular velocity times the reduced radius. `drift` is the velocity of b's centre against
// a's. `turn_to` gives two spheres another normal; a manifold keeps its own.
#include "bodies/rotation.h"
#include "contacts/rows.h"

// The fields of the rows, or of one point of each.
struct Fields {
    In<real> geometry;
    int row, first;

    INLINE Lanes operator[](int which) const {
#ifdef COMMON_FIELDS  // A GPU's layers keep in row 0 those that all rows have alike.
        if (COMMON_FIELDS >> which & 1) return geometry[tiled<GEOMETRY_FIELDS>(0, which)];
#endif
        return load(geometry, tiled<GEOMETRY_FIELDS>(row, first + which));
    }
    INLINE Vec<Lanes> vector(int which) const { return load_vec<GEOMETRY_FIELDS>(geometry, row, first + which); }
    INLINE Fields point(int k) const { return {geometry, row, k * POINT_FIELDS}; }
};

struct FieldWriter {
    Out<real> geometry;
    int row, first;

    INLINE void set(int field, Lanes value) const { store(geometry, tiled<GEOMETRY_FIELDS>(row, first + field), value); }
    INLINE void set(int field, Vec<Lanes> value) const { store_vec<GEOMETRY_FIELDS>(geometry, row, first + field, value); }
};

// Of spheres. The solver reads none of the impact pass's many fields.
INLINE void prefetch_geometry(In<real> geometry, int row) {
    if (!WITH_RESTITUTION) return prefetch_rows<GEOMETRY_FIELDS>(geometry, row);
    prefetch_rows<GEOMETRY_FIELDS, LEEWAY + 1>(geometry, row), prefetch_rows<GEOMETRY_FIELDS, 1, FRICTION>(geometry, row);
}

// In a large bed, a single pass finds its rows and bodies in memory, and a vector has too much to do for the
// processor to look beyond it. Manifolds have so much that the wait does not matter.
constexpr int ROWS_IN_CACHE = 32768, TILES_AHEAD = 2;  // rows.py leaves room to read so far beyond the last ends.
INLINE bool is_beyond_cache(int row) { return LANES > 1 && !WITH_MANIFOLDS && row >= ROWS_IN_CACHE; }

// The records at both ends of a vector of rows, or of pairs.
template <int WORDS> INLINE void prefetch_ends(int row, In<int> ends, In<real> records) {
    for (int k = 0; k < LANES; ++k) {
        i64 at = tiled<END_FIELDS>(row, 0) + k;
        prefetch(records, i64(ends[at]) * WORDS), prefetch(records, i64(ends[at + TILE]) * WORDS);
    }
}

template <int WORDS> INLINE void prefetch_bodies(int row, In<int> ends, In<real> records) {
    if (is_beyond_cache(row)) prefetch_ends<WORDS>(row + TILES_AHEAD * TILE, ends, records);
}

template <int WORDS> INLINE void prefetch_pair(int row, In<int> ends, In<real> geometry, In<real> records) {
    if (!is_beyond_cache(row)) return;
    prefetch_rows<END_FIELDS>(ends, row, 256), prefetch_geometry(geometry, row);
    prefetch_bodies<WORDS>(row, ends, records);
}

INLINE void prefetch_impulses(int row, In<real> impulse) {
    if (is_beyond_cache(row)) prefetch_rows<IMPULSE_FIELDS>(impulse, row);
}

INLINE Lanes inverse_or_zero(Lanes x) { return x > Lanes{} ? 1 / x : Lanes{}; }
INLINE Vec<Lanes> where(LaneMask mask, Vec<Lanes> v) { return {mask ? v.x : Lanes{}, mask ? v.y : Lanes{}, mask ? v.z : Lanes{}}; }

// A hollow wall `dip`s in towards a body that slides along it. Heeding that keeps the body's speed round the bend.
// It is sent back no faster than it came, so that the wall does no work.
INLINE Lanes wall_leeway(Lanes dip, Lanes closing) { return -smaller(dip, larger(closing, Lanes{})); }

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
