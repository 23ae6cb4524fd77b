// Greedy edge colouring in order of key. Two algorithms give the same colours: one pass over sorted keys,
// which suits a CPU, and rounds in which every edge with the lowest key at both its ends goes at once.
//
// A vertex marks its colours in 64 bits. Edges that find none free wait for a further pass, on the next 64.

constexpr int WAITING = -1, DEFERRED = -2;

INLINE int take_colour(i64 edge, int base, Out<u64> used) {
    int a = high_index(edge), b = low_index(edge);
    u64 available = ~(used[a] | used[b]);
    if (!available) return DEFERRED;
    u64 bit = available & (0 - available);
    used[a] |= bit, used[b] |= bit;
    return base + lowest_bit(available);
}

constexpr int DIGIT = 11, DIGITS = 1 << DIGIT;

// Entries hold the top half of a key above the edge's index. Two radix passes leave little to insertion.
INLINE void sort_by_key(int begin, int end, In<int> order, int ordered, In<u64> key, Out<u64> sorted, Out<u64> spare) {
    int low[DIGITS] = {}, high[DIGITS] = {};
    for (int k = begin; k < end; ++k) {
        int edge = ordered ? order[k] : k;
        u64 entry = sorted[k] = key[edge] >> 32 << 32 | unsigned(edge);
        ++low[entry >> (64 - 2 * DIGIT) & (DIGITS - 1)], ++high[entry >> (64 - DIGIT)];
    }
    for (int digit = 0, low_at = begin, high_at = begin; digit < DIGITS; ++digit) {
        low_at += low[digit], low[digit] = low_at - low[digit];
        high_at += high[digit], high[digit] = high_at - high[digit];
    }
    for (int k = begin; k < end; ++k) spare[low[sorted[k] >> (64 - 2 * DIGIT) & (DIGITS - 1)]++] = sorted[k];
    for (int k = begin; k < end; ++k) sorted[high[spare[k] >> (64 - DIGIT)]++] = spare[k];
    for (int k = begin + 1; k < end; ++k) {
        u64 entry = sorted[k];
        int at = k;
        for (; at > begin; --at) {
            u64 before = sorted[at - 1];
            if ((before ^ entry) >> 32 ? before < entry : key[int(before)] <= key[int(entry)]) break;
            sorted[at] = before;
        }
        sorted[at] = entry;
    }
}

// Blocks share no vertex.
TASK_KERNEL colour_in_order(int block, In<i64> edges, In<u64> key, In<int> order, In<int> starts, int ordered,
                            Out<u64> sorted, Out<u64> spare, Out<u64> used, Out<int> colour, Tally<1, 0>& highest) {
    int begin = starts[block], end = starts[block + 1], top = -1;
    sort_by_key(begin, end, order, ordered, key, sorted, spare);
    for (int base = 0; begin < end; base += 64) {
        int left = begin;
        for (int k = begin; k < end; ++k) {
            int edge = int(sorted[k]), taken = colour[edge] = take_colour(edges[edge], base, used);
            top = larger(top, taken);
            if (taken == DEFERRED) sorted[left++] = edge;
        }
        end = left;
        for (int k = begin; k < end; ++k) used[high_index(edges[int(sorted[k])])] = used[low_index(edges[int(sorted[k])])] = 0;
    }
    highest.raise(0, top);
}

KERNEL bid(int edge, In<i64> edges, In<u64> key, In<int> colour, Out<u64> lowest) {
    if (colour[edge] != WAITING) return;
    atomic_min(&lowest[high_index(edges[edge])], key[edge]);
    atomic_min(&lowest[low_index(edges[edge])], key[edge]);
}

// A losing bid stays the lowest of its vertex, so only the winners' are cleared. No other edge has their key.
KERNEL award(int edge, In<i64> edges, In<u64> key, int base, Out<u64> lowest, Out<u64> used, Out<int> colour) {
    if (colour[edge] != WAITING) return;
    int a = high_index(edges[edge]), b = low_index(edges[edge]);
    if (lowest[a] != key[edge] || lowest[b] != key[edge]) return;
    colour[edge] = take_colour(edges[edge], base, used);
    lowest[a] = lowest[b] = ~0ull;
}

// Maxima: the highest colour, whether an edge still waits, and whether one was deferred.
KERNEL review(int edge, In<int> colour, Tally<3, 0>& progress) {
    progress.raise(0, colour[edge]);
    progress.raise(1, colour[edge] == WAITING);
    progress.raise(2, colour[edge] == DEFERRED);
}

KERNEL reopen(int edge, Out<int> colour) {
    if (colour[edge] == DEFERRED) colour[edge] = WAITING;
}
