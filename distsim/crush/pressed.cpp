// The points of contact of a step that is solved and not yet taken.
#include "contacts/rows.h"

constexpr int PRESSED_WORDS = 25;  // pressed.py names them.

struct PressedEnd {
    Vec<double> velocity, spin;  // The velocity is that of the point of contact.

    INLINE PressedEnd(i64 slot, Vec<double> arm, In<real> site, In<real> motion) {
        Vec<double> rim = read_vec<double>(motion, slot * MOTION_WORDS + SPIN);
        velocity = read_vec<double>(motion, slot * MOTION_WORDS) + cross(rim, arm);
        spin = rim * (1 / double(site[slot * SITE_WORDS + RADIUS]));
    }
};

// Those that will overlap by more than `depth` at the end of the step, or whose impulse is above `load`.
KERNEL find_pressed(int pair, In<int> row_of_pair, In<int> ends, In<real> geometry, In<real> impulse, In<real> site,
                    In<real> motion, double step, double depth, double load, List& found) {
    int row = row_of_pair[pair];
    for (int k = 0; row && k < POINTS; ++k) {
        RowPoint point = {geometry, row, k};
        if (!point.used()) continue;
        PressedEnd a(ends[tiled<END_FIELDS>(row, 0)], point.arm_a(), site, motion), b(ends[tiled<END_FIELDS>(row, 1)], point.arm_b(), site, motion);
        double closing = dot(a.velocity - b.velocity, point.vector(NORMAL)), overlap = point.sag() - point[GAP];
        if (closing * step + overlap > depth || length(point.push(impulse)) > load)
            found.append(join_indices(row, k));
    }
}

// `names` has the id of each end, then whether it is immovable.
KERNEL describe_pressed(int entry, In<i64> found, In<int> ends, In<real> geometry, In<real> impulse, In<real> site,
                        In<real> motion, In<int> tag, double step, Out<i64> names, Out<double> words) {
    int row = high_index(found[entry]), k = low_index(found[entry]);
    i64 first = ends[tiled<END_FIELDS>(row, 0)], at = i64(entry) * PRESSED_WORDS;
    RowPoint point = {geometry, row, k};
    Vec<double> apart = {}, push = point.push(impulse), normal = point.vector(NORMAL);
    for (int side = 0; side < 2; ++side) {
        i64 slot = ends[tiled<END_FIELDS>(row, side)];
        PressedEnd end(slot, side ? point.arm_b() : point.arm_a(), site, motion);
        names[4 * i64(entry) + side] = tag[slot * TAG_WORDS + TAG_ID];
        names[4 * i64(entry) + 2 + side] = motion[slot * MOTION_WORDS + MOBILITY] == 0;
        write_vec(words, at + 6 + 3 * side, end.velocity), write_vec(words, at + 12 + 3 * side, end.spin);
        apart = end.velocity - apart;
    }
    double radius = site[first * SITE_WORDS + RADIUS], closing = -dot(apart, normal), overlap = point.sag() - point[GAP];
    Vec<double> centre = read_vec<double>(site, first * SITE_WORDS) + read_vec<double>(site, first * SITE_WORDS + FINE);
    write_vec(words, at, centre + point.arm_a() * radius), write_vec(words, at + 22, centre);
    write_vec(words, at + 3, push);
    words[at + 18] = overlap, words[at + 19] = closing * step + overlap;
    words[at + 20] = dot(push, normal) * closing, words[at + 21] = radius;
}
