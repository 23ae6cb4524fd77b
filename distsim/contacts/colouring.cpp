// Greedy edge colouring in order of key. Two algorithms give the same colours: one pass over sorted keys,
// which suits a CPU, and rounds that take every edge whose earlier neighbours all have their colours.
//
// A vertex marks its colours in 64 bits. Edges that find none free wait for a further pass, on the next 64.

constexpr int NO_LINK = -1, DEFERRED = -2;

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
    // One of many blocks comes from memory, and the order of keys would miss the cache at every turn.
    for (int k = begin; ordered && k < end; k += 2) {
        i64 edge = edges[order[k]];
        prefetch(colour, order[k]), prefetch(spare, k), prefetch(used, high_index(edge)), prefetch(used, low_index(edge));
    }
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

// A link is 2 × edge + end. Each vertex gets a chain of its links, in any order. A loop has only one.
KERNEL chain(int edge, In<i64> edges, Out<int> first, Out<int> next) {
    int ends[2] = {high_index(edges[edge]), low_index(edges[edge])};
    UNROLL for (int end = 0; end < 2; ++end) {
        if (end && ends[0] == ends[1]) return;
        int link = 2 * edge + end, head = NO_LINK;
        for (int seen; (seen = atomic_swap_if(&first[ends[end]], head, link)) != head;) head = seen;
        next[link] = head;
    }
}

INLINE bool precedes(u64 key, int link, u64 other_key, int other_link) { return key != other_key ? key < other_key : link < other_link; }

// An edge's turn fills a sector: the colours used at each end, the links that follow it there in order of key,
// and how many of its ends still wait for an earlier edge.
constexpr int TURN_WORDS = 4, FOLLOWERS = 2, AWAITED = 3;

KERNEL line_up(int edge, In<i64> edges, In<u64> key, In<int> first, In<int> next, Out<i64> turns, List& ready) {
    int ends[2] = {high_index(edges[edge]), low_index(edges[edge])}, followers[2] = {NO_LINK, NO_LINK}, awaited = 0;
    u64 own = key[edge];
    UNROLL for (int end = 0; end < 2; ++end) {
        if (end && ends[0] == ends[1]) break;
        bool waits = false;
        u64 least = 0;
        for (int link = first[ends[end]]; link != NO_LINK; link = next[link]) {
            if (link / 2 == edge) continue;
            u64 other = key[link / 2];
            if (precedes(other, link, own, 2 * edge)) waits = true;
            else if (followers[end] == NO_LINK || precedes(other, link, least, followers[end])) followers[end] = link, least = other;
        }
        awaited += waits;
    }
    i64 at = i64(edge) * TURN_WORDS;
    turns[at] = turns[at + 1] = 0, turns[at + FOLLOWERS] = join_indices(followers[0], followers[1]), turns[at + AWAITED] = awaited;
    if (!awaited) ready.append(edge);
}

// One round. The three lists take turns. Maxima: the highest colour, and whether an edge was deferred. Sum: the edges.
KERNEL take_turns(int task, int tasks, In<i64> ready, int base, Out<i64> turns, Out<int> colour, Out<i64> after_next,
                  List& next_ready, Tally<2, 1>& progress) {
    if (!task) after_next[0] = 0;
    for (int k = task; k < ready[0]; k += tasks) {
        i64 edge = ready[1 + k], at = edge * TURN_WORDS, followers = turns[at + FOLLOWERS];
        u64 used[2] = {u64(turns[at]), u64(turns[at + 1])}, available = ~(used[0] | used[1]), bit = 0;
        if (!base || colour[edge] == DEFERRED) {
            bit = available & (0 - available);
            progress.raise(0, colour[edge] = bit ? base + lowest_bit(bit) : DEFERRED);
            progress.raise(1, !bit);
        }
        progress.count(0, 1);
        UNROLL for (int end = 0; end < 2; ++end) {
            int link = end ? low_index(followers) : high_index(followers);
            if (link == NO_LINK) continue;
            turns[i64(link / 2) * TURN_WORDS + link % 2] = used[end] | bit;
            if (atomic_add(&turns[i64(link / 2) * TURN_WORDS + AWAITED], i64(-1)) == 1) next_ready.append(link / 2);
        }
    }
}
