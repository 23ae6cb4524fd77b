// From found pairs to the solver's ranges, with the impulses that they had before.
#include "contacts/rows.h"

constexpr int SLOTS_PER_DUMMY = 4;

// Orients a pair by id and gives it a key, a block and a phase. None of that depends on where its bodies
// are stored. For colouring, the ends become vertices: a body's inner and seam contacts never conflict.
KERNEL label(int pair, In<int> tag, int first_ghost, int first_proxy, In<int> block_of_layer, int lowest, int highest,
             int blocks, In<float> shifts, In<int> image_wraps, int axis, Out<i64> pairs, Out<u64> key,
             Out<int> image_of_pair, Out<int> block_of, Out<int> group) {
    int one = high_index(pairs[pair]) & SLOT_MASK, two = low_index(pairs[pair]) & SLOT_MASK;
    unsigned id_one = tag[i64(one) * TAG_WORDS + TAG_ID], id_two = tag[i64(two) * TAG_WORDS + TAG_ID];
    int swap = (one ^ two) & -int(id_two < id_one), a = one ^ swap, b = two ^ swap;  // A branch would be unpredictable.
    int layer_a = tag[i64(a) * TAG_WORDS + TAG_LAYER], layer_b = tag[i64(b) * TAG_WORDS + TAG_LAYER];
    int seam = layer_a != layer_b, last = larger(a, b), layer = smaller(layer_a, layer_b);
    u64 name = u64(smaller(id_one, id_two)) << 32 | larger(id_one, id_two);
    if (PERIODIC) {
        int image = image_of(pairs[pair]);
        image = image_of_pair[pair] = ((image - 1) ^ ((swap != 0) & (image != 0))) + 1;
        if (shifts[3 * image + axis] != 0) layer = larger(layer_a, layer_b);  // The last layer is below the first.
        // Counted from where the bodies started, the image is the same after either crosses a face.
        name ^= scramble(unsigned(image_wraps[image]) + tag[i64(a) * TAG_WORDS + TAG_WRAPS] - tag[i64(b) * TAG_WORDS + TAG_WRAPS]);
    }
    int block = blocks > 1 ? block_of_layer[clamp(layer, lowest, highest) - lowest] : 0;
    pairs[pair] = join_indices(2 * a + seam, 2 * b + seam);
    key[pair] = scramble(name);
    block_of[pair] = blocks > 1 ? block : layer;  // A GPU has one block, until layers.cpp deals out the layers.
    group[pair] = (seam + ((last >= first_ghost) & (last < first_proxy))) * blocks + block;
}

KERNEL find_blocks(int body, In<int> tag, In<int> block_of_layer, int lowest, int highest, Out<int> block) {
    block[body] = block_of_layer[clamp(tag[i64(body) * TAG_WORDS + TAG_LAYER], lowest, highest) - lowest];
}

// Each pair's range, and its place there, which replaces its colour. A CPU takes all in one task, in order.
TASK_KERNEL take_places(int task, int tasks, int count, int colours, Out<int> group, Out<int> colour, Out<int> counts) {
    for (int pair = task; pair < count; pair += tasks) {
        int range = group[pair] = group[pair] * colours + clamp(colour[pair], 0, colours - 1);  // A GPU may have guessed.
        colour[pair] = claim_rows(&counts[range], 1);
    }
}

constexpr int AHEAD = 24;  // A large bed's table is far out of cache.

// An open hash table of the old pairs that had a row. Keys are scrambled already, and pair 0 is none.
KERNEL remember(int pair, In<u64> key, In<int> row_of_pair, int count, int mask, Out<int> table) {
    prefetch(table, key[smaller(pair + AHEAD, count - 1)] & mask);
    if (!row_of_pair[pair]) return;
    int at = int(key[pair]) & mask;
    while (atomic_swap_if(&table[at], 0, pair) != 0) at = (at + 1) & mask;
}

KERNEL look_up(int found, In<u64> key, int count, In<int> table, int mask, In<u64> old_key, In<int> old_row, Out<int> row) {
    prefetch(table, key[smaller(found + 2 * AHEAD, count - 1)] & mask);
    int coming = int(key[smaller(found + AHEAD, count - 1)]);
    UNROLL for (int probe = 0; probe < 2 * (LANES > 1); ++probe) {  // A GPU hides the wait by itself.
        int likely = table[(coming + probe) & mask];
        prefetch(old_key, likely), prefetch(old_row, likely);
    }
    u64 wanted = key[found];
    int at = int(wanted) & mask;
    while (u64(table[at] != 0) * (old_key[table[at]] ^ wanted)) at = (at + 1) & mask;  // One branch, not two.
    row[found] = old_row[table[at]];
}

KERNEL place(int found, In<int> range_of, In<int> place_of, In<int> starts, In<i64> vertices, In<u64> found_key,
             In<int> found_row, In<int> found_image, In<int> tag, int materials, int first_proxy, Out<int> ends,
             Out<u64> key, Out<int> law, Out<int> image, Out<int> row_of_pair, Out<int> pair_of_proxy) {
    int pair = starts[range_of[found]] + place_of[found];
    int a = high_index(vertices[found]) >> 1, b = low_index(vertices[found]) >> 1;
    ends[tiled<END_FIELDS>(pair, 0)] = a, ends[tiled<END_FIELDS>(pair, 1)] = b;
    if (WITH_MANIFOLDS) law[pair] = found;  // Its manifold, which leads to the law.
    else if (materials > 1) law[pair] = law_of(tag, a, b, materials);
    if (PERIODIC) image[pair] = found_image[found];
    if (b >= first_proxy && (!WITH_MANIFOLDS || tag[i64(b) * TAG_WORDS + TAG_ID] < 0)) pair_of_proxy[b - first_proxy] = pair;
    if (WITH_FEW_SHAPES && a >= first_proxy) pair_of_proxy[a - first_proxy] = pair;
    key[pair] = found_key[found], row_of_pair[pair] = found_row[found];
}

// Fills the last tile of a range with its block's dummy.
INLINE int pad_ends(int range, In<int> starts, In<int> counts, int colours, int blocks, int first_dummy, Out<int> ends) {
    int dummy = first_dummy + SLOTS_PER_DUMMY * (1 + range / colours % blocks), end = starts[range] + counts[range];
    for (int at = end; at % TILE; ++at) ends[tiled<END_FIELDS>(at, 0)] = ends[tiled<END_FIELDS>(at, 1)] = dummy;
    return end;
}

KERNEL pad_pairs(int range, In<int> starts, In<int> counts, int colours, int blocks, int first_dummy, Out<int> ends,
                 Out<int> row_of_pair, Out<int> image) {
    for (int at = pad_ends(range, starts, counts, colours, blocks, first_dummy, ends); at % TILE; ++at) {
        row_of_pair[at] = 0;
        if (PERIODIC) image[at] = 0;
    }
}

KERNEL pad_rows(int range, In<int> starts, In<int> counts, int colours, int blocks, int first_dummy, Out<int> ends,
                Out<real> geometry, Out<real> impulse) {
    for (int at = pad_ends(range, starts, counts, colours, blocks, first_dummy, ends); at % TILE; ++at) {
        for (int field = 0; field < GEOMETRY_FIELDS; ++field) geometry[tiled<GEOMETRY_FIELDS>(at, field)] = field == GAP || (WITH_ROLLING && field == CURVATURE);
        for (int field = 0; field < IMPULSE_FIELDS; ++field) impulse[tiled<IMPULSE_FIELDS>(at, field)] = 0;
    }
}
