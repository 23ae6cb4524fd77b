// The forces of contacts, for output. A manifold is one contact, at the centre of its load.
#include "contacts/rows.h"

constexpr int VECTORS = WITH_MANIFOLDS ? 3 : 2;

// Each pair's slots, its impulse, and its normal. With manifolds its place follows; a sphere's is its normal.
// It reads no body, whose records a large bed would have to fetch from memory. A pair with no row has no impulse.
KERNEL record_loads(int pair, In<int> row_of_pair, In<int> ends, In<real> geometry, In<real> impulse, Out<int> slots,
                    Out<real> vectors) {
    int row = row_of_pair[pair];
    i64 at = 3 * VECTORS * i64(pair);
    if (!row) return write_vec(vectors, at, Vec<real>{});
    Resultant load = resultant(row, geometry, impulse);
    slots[2 * i64(pair)] = ends[tiled<END_FIELDS>(row, 0)], slots[2 * i64(pair) + 1] = ends[tiled<END_FIELDS>(row, 1)];
    write_vec(vectors, at, load.push), write_vec(vectors, at + 3, load.normal);
    if (WITH_MANIFOLDS) write_vec(vectors, at + 6, load.place);
}

// Each slot's id, its centre once it has moved on for `time`, and its radius.
KERNEL record_spheres(int slot, In<int> tag, In<real> site, In<real> shift, In<real> motion, double time, Out<int> ids,
                      Out<double> spheres) {
    i64 at = slot;
    Vec<double> centre = read_vec<double>(site, at * SITE_WORDS) + read_vec<double>(site, at * SITE_WORDS + FINE) +
                         read_vec<double>(shift, at * SHIFT_WORDS) + read_vec<double>(motion, at * MOTION_WORDS) * time;
    write_vec(spheres, 4 * at, centre);
    spheres[4 * at + 3] = site[at * SITE_WORDS + RADIUS], ids[at] = tag[at * TAG_WORDS + TAG_ID];
}
