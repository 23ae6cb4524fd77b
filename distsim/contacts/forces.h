// What rows carry, for output and for a run that starts from this one. The including file defines
// `load_of`, `normal_of` and the words of a shift.

// `loaded` gets each pair's row, or 0 if it has no load. `vectors` holds the normal, then the impulse.
// The point is on a, which moves on for `time`.
KERNEL record_loads(int pair, In<int> row_of_pair, In<int> ends, In<real> geometry, In<real> impulse, In<int> tag,
                    In<real> site, In<real> shift, In<real> motion, double time, Out<int> loaded, Out<int> ids,
                    Out<double> points, Out<real> vectors) {
    int row = row_of_pair[pair];
    loaded[pair] = 0;
    if (!row) return;
    auto load = load_of(row, geometry, impulse);
    if (load.size == 0) return;
    loaded[pair] = row;
    i64 a = ends[tiled<END_FIELDS>(row, 0)], b = ends[tiled<END_FIELDS>(row, 1)];
    ids[2 * i64(row)] = tag[a * TAG_WORDS + TAG_ID], ids[2 * i64(row) + 1] = tag[b * TAG_WORDS + TAG_ID];
    Vec<double> centre = read_vec<double>(site, a * SITE_WORDS) + read_vec<double>(site, a * SITE_WORDS + FINE) +
                         read_vec<double>(shift, a * WORDS_OF_SHIFT) + read_vec<double>(motion, a * MOTION_WORDS) * time;
    write_vec(points, 3 * i64(row), centre + load.place * double(site[a * SITE_WORDS + RADIUS]));
    write_vec(vectors, 6 * i64(row), Vec<real>{real(load.normal.x), real(load.normal.y), real(load.normal.z)});
    write_vec(vectors, 6 * i64(row) + 3, Vec<real>{real(load.push.x), real(load.push.y), real(load.push.z)});
}

// These two are of the pairs that `find_departures` listed. Every wall has the id -1.
KERNEL list_ids(int entry, In<i64> departures, In<int> row_of_pair, In<int> ends, In<int> tag, Out<int> ids) {
    int row = row_of_pair[low_index(departures[entry])];
    for (int end = 0; end < END_FIELDS; ++end)
        ids[2 * i64(entry) + end] = larger(tag[i64(ends[tiled<END_FIELDS>(row, end)]) * TAG_WORDS + TAG_ID], -1);
}

KERNEL list_normals(int entry, In<i64> departures, In<int> row_of_pair, In<real> geometry, Out<real> normals) {
    write_vec(normals, 3 * i64(entry), normal_of(row_of_pair[low_index(departures[entry])], geometry));
}
