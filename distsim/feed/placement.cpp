// Random proposals, and overlap tests against a grid of spheres. A sphere is four doubles: x, y, z, radius.

typedef Vec<double> Point;

// Uniform in [-1, 1), from a counter: no state outlives a call.
struct Draws {
    u64 state;

    INLINE Draws(i64 seed, i64 id, i64 attempt) : state(scramble(scramble(scramble(seed) + id) + attempt)) {}
    INLINE double next() { return double(i64(scramble(state += 0x9e3779b97f4a7c15ull)) >> 11) * 0x1p-52; }
};

// `space` holds the centre, the three axes, the half lengths, and 1 for each axis that has faces.
KERNEL propose(int row, i64 seed, In<i64> ids, In<double> radii, i64 first_attempt, int attempts,
               In<double> space, int is_round, Out<double> spheres) {
    int body = row / attempts;
    Draws draws(seed, ids[body], first_attempt + row % attempts);
    double unit[3];
    do unit[0] = draws.next(), unit[1] = draws.next();
    while (is_round && unit[0] * unit[0] + unit[1] * unit[1] > 1);
    unit[2] = draws.next();
    Point centre = read_vec<double>(space, 0);
    for (int k = 0; k < 3; ++k)
        centre = centre + read_vec<double>(space, 3 + 3 * k) * (unit[k] * larger(space[12 + k] - radii[body] * space[15 + k], 0.0));
    write_vec(spheres, 4 * i64(row), centre);
    spheres[4 * i64(row) + 3] = radii[body];
}

// Places `first` onwards in a random order of [0, total): a Feistel network, repeated until it lands in range.
KERNEL shuffle(int row, i64 seed, i64 first, i64 total, int half_bits, Out<i64> shuffled) {
    u64 mask = (1ull << half_bits) - 1, key = scramble(seed), value = first + row;
    do
        for (u64 turn = 0; turn < 6; ++turn)
            value = (value & mask) << half_bits | ((value >> half_bits) ^ scramble(key + (value & mask) * 8 + turn)) & mask;
    while (value >= u64(total));
    shuffled[row] = value;
}

// Cells are numbered along x, then y, then z, and wrap round a table whose size is a power of two. So a
// compact bed has a plain grid, and a scattered one needs no more memory.
struct Cells {
    Point origin;
    double per_metre, largest_radius;
    i64 stride_y, stride_z, mask;

    INLINE Cells(In<double> layout)
        : origin(read_vec<double>(layout, 0)), per_metre(layout[3]), largest_radius(layout[4]),
          stride_y(i64(layout[5])), stride_z(i64(layout[6])), mask(i64(layout[7]) - 1) {}
    INLINE i64 index(double offset) const { return i64(round_down(clamp(offset * per_metre, -1e15, 1e15))); }
    INLINE Vec<i64> cell(Point p) const { return {index(p.x - origin.x), index(p.y - origin.y), index(p.z - origin.z)}; }
    INLINE i64 slot(i64 x, i64 y, i64 z) const { return (x + u64(y) * stride_y + u64(z) * stride_z) & mask; }
};

// A counting sort by slot >> shift. `starts` comes as zeros, with two entries to spare. `keys` is scratch.
TASK_KERNEL sort_by_slot(int task, In<double> layout, int count, In<double> spheres, int shift, Out<int> keys, Out<int> starts,
                         Out<int> order) {
    Cells cells(layout);
    for (i64 row = 0; row < count; ++row) {
        Vec<i64> cell = cells.cell(read_vec<double>(spheres, 4 * row));
        keys[row] = int(cells.slot(cell.x, cell.y, cell.z) >> shift);
    }
    for (int row = 0; row < count; ++row) ++starts[keys[row] + 2];
    for (i64 group = 0; group < cells.mask >> shift; ++group) starts[group + 2] += starts[group + 1];
    for (int row = 0; row < count; ++row) order[starts[keys[row] + 1]++] = row;
}

// Calls `found` for the members that overlap a sphere, until it returns true. Cells that share a slot may
// bring a member up twice, so `found` also gets the row of cells being searched.
template <class Found>
INLINE bool any_overlap(const Cells& cells, In<int> starts, In<double> members, Point centre, double radius, Found found) {
    auto among = [&](i64 first_slot, i64 last_slot, const i64* line) {
        for (i64 k = starts[first_slot], end = starts[last_slot + 1]; k < end; ++k) {
            Point apart = centre - read_vec<double>(members, 4 * k);
            double touching = radius + members[4 * k + 3];
            if (dot(apart, apart) < touching * touching && found(k, line)) return true;
        }
        return false;
    };
    double reach = (radius + cells.largest_radius) * (1 + 1e-6);
    Point corner = {reach, reach, reach};
    Vec<i64> low = cells.cell(centre - corner), high = cells.cell(centre + corner), own = cells.cell(centre);
    if (double(high.x - low.x + 1) * double(high.y - low.y + 1) * double(high.z - low.z + 1) > cells.mask)
        return among(0, cells.mask, nullptr);
    auto along_x = [&](i64 y, i64 z) {
        i64 first = cells.slot(low.x, y, z), last = cells.slot(high.x, y, z), line[2] = {y, z};
        return first <= last ? among(first, last, line) : among(first, cells.mask, line) || among(0, last, line);
    };
    if (along_x(own.y, own.z)) return true;  // Most overlaps are found here.
    for (i64 z = low.z; z <= high.z; ++z)
        for (i64 y = low.y; y <= high.y; ++y)
            if ((y != own.y || z != own.z) && along_x(y, z)) return true;
    return false;
}

KERNEL mark_overlaps(int row, In<double> layout, In<int> starts, In<double> members, In<double> spheres, Out<int> marks) {
    i64 at = 4 * i64(row);
    if (!marks[row])
        marks[row] = any_overlap(Cells(layout), starts, members, read_vec<double>(spheres, at), spheres[at + 3],
                                 [](i64, const i64*) { return true; });
}

KERNEL mark_lower_ids(int row, In<double> layout, In<int> starts, In<double> members, In<i64> member_ids,
                      In<double> spheres, In<i64> ids, Out<int> marks) {
    i64 at = 4 * i64(row);
    if (!marks[row])
        marks[row] = any_overlap(Cells(layout), starts, members, read_vec<double>(spheres, at), spheres[at + 3],
                                 [&](i64 k, const i64*) { return member_ids[k] < ids[row]; });
}

// Each body takes the first of its spheres that overlaps no chosen one. Member k is sphere member_rows[k] or its image.
TASK_KERNEL choose_in_turn(int task, In<double> layout, In<int> starts, In<double> members, In<i64> member_rows, int count,
                           In<double> spheres, In<i64> bodies, Out<int> chosen) {
    auto is_chosen = [&](i64 k, const i64*) { return chosen[member_rows[k]] != 0; };
    for (i64 row = 0, served = -1; row < count; ++row)
        if (bodies[row] != served &&
            !any_overlap(Cells(layout), starts, members, read_vec<double>(spheres, 4 * row), spheres[4 * row + 3], is_chosen))
            chosen[row] = 1, served = bodies[row];
}

// Adds to four integers a sphere: the move that would undo its share of each overlap with the members,
// and the overlaps deeper than the inflation, in 2^-30 of its radius. Integers add up alike in any order, and
// a pair counts only in the slab where the two begin to share the slab axis.
KERNEL push_apart(int row, In<double> layout, In<int> starts, In<double> members, int members_move,
                  In<double> spheres, double inflation, int axis, double slab_low, double slab_high, Out<i64> pushes) {
    Cells cells(layout);
    i64 at = 4 * i64(row);
    Point centre = read_vec<double>(spheres, at);
    double radius = spheres[at + 3], scale = 0x1p30 / radius;
    any_overlap(cells, starts, members, centre, radius, [&](i64 k, const i64* line) {
        Point other = read_vec<double>(members, 4 * k), apart = centre - other;
        double other_radius = members[4 * k + 3], distance = length(apart);
        double meeting = larger(centre.along(axis) - radius, other.along(axis) - other_radius);
        Vec<i64> cell = cells.cell(other);
        if (meeting < slab_low || meeting >= slab_high || (line && (cell.y != line[0] || cell.z != line[1]))) return false;
        // Sharing by area keeps a large sphere steady among the many small ones that it touches.
        double share = members_move ? other_radius * other_radius / (radius * radius + other_radius * other_radius) : 1;
        double touching = radius / inflation + (members_move ? other_radius / inflation : other_radius);
        if (distance > 0) {
            Point move = apart * (smaller(share * (radius + other_radius - distance), radius) * scale / distance);
            pushes[at] += i64(move.x), pushes[at + 1] += i64(move.y), pushes[at + 2] += i64(move.z);
        }
        bool itself = members_move && distance == 0 && other_radius == radius;
        if (distance < touching && !itself) pushes[at + 3] += 1 + i64(smaller(share * (touching - distance), radius) * scale);
        return false;
    });
}
