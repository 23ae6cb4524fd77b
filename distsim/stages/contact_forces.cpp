// The forces of contacts, for output. A manifold is one contact, at the centre of its load.
#include "contacts/rows.h"

// `loaded` gets each pair's row, or 0 if it has no load. `vectors` holds the normal, then the impulse.
// The point is on a, which moves on for `time`.
KERNEL record_loads(int pair, In<int> row_of_pair, In<int> ends, In<real> geometry, In<real> impulse, In<int> tag,
                    In<real> site, In<real> shift, In<real> motion, double time, Out<int> loaded, Out<int> ids,
                    Out<double> points, Out<real> vectors) {
    int row = row_of_pair[pair];
    loaded[pair] = 0;
    if (!row) return;
    Resultant load = resultant(row, geometry, impulse);
    if (load.size == 0) return;
    loaded[pair] = row;
    i64 a = ends[tiled<END_FIELDS>(row, 0)], b = ends[tiled<END_FIELDS>(row, 1)];
    ids[2 * i64(row)] = tag[a * TAG_WORDS + TAG_ID], ids[2 * i64(row) + 1] = tag[b * TAG_WORDS + TAG_ID];
    Vec<double> centre = read_vec<double>(site, a * SITE_WORDS) + read_vec<double>(site, a * SITE_WORDS + FINE) +
                         read_vec<double>(shift, a * SHIFT_WORDS) + read_vec<double>(motion, a * MOTION_WORDS) * time;
    write_vec(points, 3 * i64(row), centre + load.place * double(site[a * SITE_WORDS + RADIUS]));
    write_vec(vectors, 6 * i64(row), load.normal), write_vec(vectors, 6 * i64(row) + 3, load.push);
}

// For shapes among spheres, whose manifolds have a pair for each point: the first that is loaded stands for all.
KERNEL join_points(int manifold, int most, In<int> pairs, Out<int> loaded, Out<double> points, Out<real> vectors) {
    Resultant sum = {};
    i64 first = 0;
    for (int k = 0; k < most; ++k) {
        int pair = pairs[manifold * most + k];
        i64 row = loaded[pair];
        if (!row) continue;
        Vec<double> push = read_vec<double>(vectors, 6 * row + 3);
        double size = length(push);
        sum.push = sum.push + push, sum.place = sum.place + read_vec<double>(points, 3 * row) * size;
        sum.normal = sum.normal + read_vec<double>(vectors, 6 * row) * size, sum.size += size;
        if (first) loaded[pair] = 0;
        else first = row;
    }
    if (!first) return;
    write_vec(points, 3 * first, sum.place * (1 / sum.size));
    write_vec(vectors, 6 * first, sum.normal * (1 / larger(length(sum.normal), 1e-300))), write_vec(vectors, 6 * first + 3, sum.push);
}
