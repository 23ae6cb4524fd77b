// Pairs of overlapping envelopes, from a grid of bins.
#include "bodies/records.h"

// The grid's axes are (u, v, w), with w across the slabs and u along rows of neighbouring bins. Where
// the bodies span more bins than the table has, the table repeats: a distant body costs no memory.
enum { ORIGIN = 0, PER_METRE = 3, SPAN = 4, TABLE = 7, HIGHEST = 10, ORDINARY = 13, BINS = 14 };

constexpr double MOST_ORDINARY = 1.5;  // Times the rms envelope. Larger ones search further instead of enlarging the bins.
constexpr double BIN_WIDTH = 2.001;  // Times the radius of the largest ordinary envelope.
constexpr double MOST_BINS_ALONG = 0x1p30;
constexpr float JUST_BELOW = 1 - 0x1p-24f;  // Times a float, it gives the next smaller.

INLINE int bin_along(In<double> grid, int direction, double x) {
    return int(clamp((x - grid[ORIGIN + direction]) * grid[PER_METRE], 0.0, grid[SPAN + direction] - 1));
}
INLINE int wrap(int bin, int table) { return bin < table ? bin : bin % table; }
INLINE float coordinate(In<float> envelope, i64 slot, int axis, int direction) {
    int component = axis + 1 + direction;
    return envelope[slot * ENVELOPE_WORDS + (component < 3 ? component : component - 3)];
}

// Maxima: the highest u, v, w, the lowest negated, and the largest envelope. Sum: envelopes squared.
KERNEL measure(int entry, In<float> envelope, int first, int axis, float per_unit, Tally<7, 1>& tally) {
    for (int direction = 0; direction < 3; ++direction) {
        float x = coordinate(envelope, first + entry, axis, direction);
        tally.raise(direction, x), tally.raise(3 + direction, -x);
    }
    float size = envelope[i64(first + entry) * ENVELOPE_WORDS + 3];
    tally.raise(6, size);
    tally.count(0, i64(smaller(size * size * per_unit, 1e5f)));
}

// From the tally of `measure`.
KERNEL lay_grid(int only, In<double> maxima, In<i64> squares, int count, double per_unit, i64 most_bins, Out<double> grid) {
    grid[ORDINARY] = smaller<double>(maxima[6], MOST_ORDINARY * square_root((read_sum(squares, 0) / count + 1) / per_unit));
    grid[PER_METRE] = 1 / (BIN_WIDTH * grid[ORDINARY]);
    for (int direction = 0; direction < 3; ++direction) {
        grid[HIGHEST + direction] = maxima[direction], grid[ORIGIN + direction] = -maxima[3 + direction];
        double across = larger((maxima[direction] + maxima[3 + direction]) * grid[PER_METRE], 0.0);
        grid[TABLE + direction] = grid[SPAN + direction] = smaller(round_down(across) + 1, MOST_BINS_ALONG);
    }
    while ((grid[BINS] = grid[TABLE] * grid[TABLE + 1] * grid[TABLE + 2]) > most_bins) {
        int longest = TABLE;
        for (int other = TABLE + 1; other < TABLE + 3; ++other) longest = grid[other] > grid[longest] ? other : longest;
        grid[longest] = round_down((grid[longest] + 1) / 2);
    }
}

KERNEL assign(int entry, In<float> envelope, int first, int axis, In<double> grid, Out<int> bin) {
    int index = 0;
    for (int direction = 2; direction >= 0; --direction) {
        int table = int(grid[TABLE + direction]);
        index = index * table + wrap(bin_along(grid, direction, coordinate(envelope, first + entry, axis, direction)), table);
    }
    bin[entry] = index;
}

// A GPU's counting sort. The running sum of the sizes gives the bins' ends, which `take_places` turns into their starts.
KERNEL count_entries(int entry, In<int> bin, Out<int> sizes) { atomic_add(&sizes[bin[entry]], 1); }
KERNEL take_places(int entry, In<int> bin, Out<int> ends, Out<int> mixed) { mixed[atomic_add(&ends[bin[entry]], -1) - 1] = entry; }
KERNEL order_within_bins(int entry, In<int> bin, In<int> starts, In<int> mixed, Out<int> order) {
    int first = starts[bin[entry]], end = starts[bin[entry] + 1], place = first;
    for (int at = first; at < end; ++at) place += mixed[at] < entry;
    order[place] = entry;
}

// Envelopes in bin order, one plane of `stride` for each word. Only float32 takes part in the search.
KERNEL arrange(int entry, In<float> envelope, int first, int axis, In<int> order, i64 stride, Out<float> binned) {
    i64 slot = first + order[entry];
    for (int direction = 0; direction < 3; ++direction)
        binned[direction * stride + entry] = coordinate(envelope, slot, axis, direction);
    binned[3 * stride + entry] = envelope[slot * ENVELOPE_WORDS + 3];
}

// The hits of a vector of entries. They wait, because a loop over each candidate's would mispredict every time.
struct Hits {
    static constexpr int MOST = LANES > 1 ? 128 : 1, IMAGE = 16, CANDIDATE = 32;  // The lanes are the lowest bits.
    In<int> order;
    int entry, first, first_ghost;
    int count = 0;
    u64 held[MOST];

    INLINE Hits(In<int> order, int entry, int first, int first_ghost) : order(order), entry(entry), first(first), first_ghost(first_ghost) {}
    INLINE void add(int candidate, int image, unsigned lanes, List& pairs) {
        if (LANES == 1) return lanes ? append(entry, candidate, image, pairs) : void();
        held[count] = u64(candidate) << CANDIDATE | image << IMAGE | lanes;
        if ((count += lanes != 0) == MOST) report(pairs);
    }
    INLINE void report(List& pairs) {
        for (int k = 0; k < count;) {
            u64 hit = held[k], rest = held[k] = hit & (hit - 1);
            k += !(rest & ((1 << IMAGE) - 1));
            append(entry + lowest_bit(hit), int(hit >> CANDIDATE), unsigned(hit) >> IMAGE, pairs);
        }
        count = 0;
    }
    INLINE void append(int finder, int found, int image, List& pairs) const {
        int slot = first + order[finder], partner = first + order[found];
        if (smaller(slot, partner) < first_ghost) pairs.append(pair_entry(slot, partner, image));
    }
};

// Envelopes that search together, each in its lane, through the bins around them all.
//
// Of two ordinary envelopes (no larger than ORDINARY) the first in bin order finds the pair; otherwise the larger.
// So a few large or fast bodies search widely, and the rest need not.
struct Party {
    Vec<Lanes> centre;
    Lanes size;
    LaneMask members;
    float ceiling;  // The largest envelope that they look for.
    bool large;
    int leader;
    float lowest[3], highest[3];
    double reach;

    // The first of the vector's lanes that are `left`, and those others that share its ceiling and its row of bins.
    // They must be near along the row too: where the table repeats, it holds bodies from far apart.
    INLINE Party(int entry, LaneMask left, In<float> binned, i64 stride, In<double> grid) {
        centre = {load(binned, entry), load(binned, stride + entry), load(binned, 2 * stride + entry)};
        size = load(binned, 3 * stride + entry), leader = entry + (LANES > 1 ? lowest_bit(lane_bits(left)) : 0);
        float ordinary = float(grid[ORDINARY]), width = float(BIN_WIDTH * grid[ORDINARY]), widest = binned[3 * stride + leader];
        ceiling = larger(widest, ordinary), large = ceiling > ordinary;
        LaneMask alike = left & (larger(size, every_lane(ordinary)) == ceiling) & (magnitude(centre.x - binned[leader]) < 2 * LANES * width);
        UNROLL for (int direction = 0; direction < 3; ++direction) {
            lowest[direction] = highest[direction] = binned[direction * stride + leader];
            if (!direction) continue;
            float low = float(grid[ORIGIN + direction] + bin_along(grid, direction, lowest[direction]) * double(width));
            alike = alike & (centre.along(direction) >= low) & (centre.along(direction) < low + width);
        }
        members = LANES > 1 ? alike | (lane_numbers() == float(leader - entry)) : left;
        if (LANES > 1 && lane_count(members) > 1) {
            Lanes none = every_lane(-HUGE_VALUE);
            UNROLL for (int direction = 0; direction < 3; ++direction) {
                Lanes x = centre.along(direction);
                lowest[direction] = -lane_max(members ? -x : none), highest[direction] = lane_max(members ? x : none);
            }
            widest = lane_max(members ? size : none);
        }
        reach = (double(widest) + ceiling) * 1.0001;
    }

    INLINE bool may_meet(Vec<float> shift, In<double> grid) const {
        bool near = true;
        UNROLL for (int direction = 0; direction < 3; ++direction) {
            double along = shift.along(direction), further = reach + 1e-6 * magnitude(along);
            near &= (lowest[direction] - along - further <= grid[HIGHEST + direction]) & (highest[direction] - along + further >= grid[ORIGIN + direction]);
        }
        return near;
    }

    INLINE void search(int image, Vec<float> shift, In<float> binned, i64 stride, In<int> starts, In<double> grid, Hits& hits,
                       List& pairs) const {
        int low[3], bins[3], table[3];
        UNROLL for (int direction = 0; direction < 3; ++direction) {
            double along = shift.along(direction), further = reach + 1e-6 * magnitude(along);
            int least = bin_along(grid, direction, lowest[direction] - along - further);
            table[direction] = int(grid[TABLE + direction]);
            bins[direction] = smaller(bin_along(grid, direction, highest[direction] - along + further) - least + 1, table[direction]);
            low[direction] = wrap(least, table[direction]);
        }
        int earliest = large ? 0 : leader + 1;
        // A candidate that comes later may be as large as the ceiling. An earlier one must be smaller, and is else the finder.
        Lanes none = every_lane(-1), of_later = members ? every_lane(ceiling) : none;
        Lanes of_earlier = large ? of_later * JUST_BELOW : none;
        auto test = [&](int begin, int end) {
            int at = larger(begin, earliest);
            for (Lanes ahead = float(at - hits.entry) - lane_numbers(); at < end; ++at, ahead += 1) {
                Vec<Lanes> apart = {binned[at] - centre.x, binned[stride + at] - centre.y, binned[2 * stride + at] - centre.z};
                if (PERIODIC) apart = {apart.x + shift.x, apart.y + shift.y, apart.z + shift.z};
                Lanes other = every_lane(binned[3 * stride + at]), both = other + size;
                LaneMask sought = other <= (ahead > 0 ? of_later : of_earlier);
                hits.add(at, image, lane_bits((fused_dot(apart, apart) < both * both) & sought), pairs);
            }
        };
        int last = low[0] + bins[0];
        for (int j = 0, w = low[2]; j < bins[2]; ++j, w = w + 1 < table[2] ? w + 1 : 0) {
            if (starts[(w + 1) * table[1] * table[0]] <= earliest) continue;
            for (int k = 0, v = low[1]; k < bins[1]; ++k, v = v + 1 < table[1] ? v + 1 : 0) {
                int row = (w * table[1] + v) * table[0];
                test(starts[row + low[0]], starts[row + smaller(last, table[0])]);
                if (last > table[0]) test(starts[row], starts[row + last - table[0]]);
            }
        }
    }
};

// The first entry of each vector works for them all.
KERNEL find_pairs(int entry, int count, In<float> binned, i64 stride, In<int> order, In<int> starts, In<double> grid,
                  int first, int first_ghost, In<float> shifts, int images, int axis, List& pairs) {
    if (entry % LANES) return;
    Hits hits(order, entry, first, first_ghost);
    int u = axis == 2 ? 0 : axis + 1, v = 3 - axis - u;
    for (LaneMask left = lane_numbers() < float(count - entry); lane_bits(left);) {
        Party party(entry, left, binned, stride, grid);
        left = left & !party.members;
        for (int image = 0; image < (PERIODIC ? images : 1); ++image) {
            Vec<float> shift = {};
            if (PERIODIC) shift = {shifts[3 * image + u], shifts[3 * image + v], shifts[3 * image + axis]};
            if (!PERIODIC || party.may_meet(shift, grid)) party.search(image, shift, binned, stride, starts, grid, hits, pairs);
        }
    }
    hits.report(pairs);
}
