// What every kernel may use, on top of its device's prelude.
//
// A prelude supplies: i64, u64, real; INLINE and the kernel macros; In<T> and Out<T>; LANES, Lanes, Batch and
// LaneMask with load, store, gather, scatter, fused, lane, lane_numbers, lane_bits, lane_max, lane_count and
// lane_total; square_root, round_down, rounded, lowest_bit; read_record, write_record, prefetch and
// prefetch_passing; atomic_add, atomic_max, atomic_swap_if and claim_rows; and List.
//
// Two more are for records of one or two vectors followed by a factor for each. gather_relative gives b - a
// of the first vector, and b + a of all other words. scatter_kicks adds to each vector its kick times its
// factor, but takes the first from a. The factors' own kicks must be zero.

constexpr int TILE = 16;
constexpr double HUGE_VALUE = 1e30;

template <class T> INLINE T smaller(T a, T b) { return a < b ? a : b; }
template <class T> INLINE T larger(T a, T b) { return a > b ? a : b; }
template <class T> INLINE T clamp(T x, T low, T high) { return smaller(larger(x, low), high); }
template <class T> INLINE T magnitude(T x) { return larger(x, -x); }

INLINE Lanes every_lane(real x) { return x - Lanes{}; }

// Where a field of a row lies in an array of tiles.
template <int FIELDS> INLINE i64 tiled(int row, int field) {
    return (i64(row & -TILE) * FIELDS) + field * TILE + (row & (TILE - 1));
}

// Fetches a vector's share of COUNT fields of the tiles, so many rows ahead. A batch reads each array in a burst,
// which a processor's own prefetcher does not follow.
template <int FIELDS, int COUNT = FIELDS, int FIRST = 0, class Array> INLINE void prefetch_rows(const Array& array, int row, int rows = 128) {
    constexpr int LINE = 64 / sizeof(real);
    int ahead = row + rows;
    i64 at = tiled<FIELDS>(ahead & -TILE, FIRST) + (ahead & (TILE - 1)) * COUNT;
    UNROLL for (int word = 0; word < COUNT * LANES; word += LINE) prefetch_passing(array, at + word);
}

template <class T> struct Vec {
    T x, y, z;
    INLINE T along(int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
};
template <class T> INLINE Vec<T> operator+(Vec<T> a, Vec<T> b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
template <class T> INLINE Vec<T> operator-(Vec<T> a, Vec<T> b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
template <class T> INLINE Vec<T> operator*(Vec<T> a, T s) { return {a.x * s, a.y * s, a.z * s}; }
template <class T> INLINE T dot(Vec<T> a, Vec<T> b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
template <class T> INLINE T length(Vec<T> a) { return square_root(dot(a, a)); }
template <class T> INLINE Vec<T> cross(Vec<T> a, Vec<T> b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

// For the sweeps. A compiler is never left to fuse, as each would choose differently.
INLINE Vec<Lanes> fused(Vec<Lanes> a, Lanes s, Vec<Lanes> b) { return {fused(a.x, s, b.x), fused(a.y, s, b.y), fused(a.z, s, b.z)}; }
INLINE Lanes fused_dot(Vec<Lanes> a, Vec<Lanes> b) { return fused(a.z, b.z, fused(a.y, b.y, a.x * b.x)); }
INLINE Vec<Lanes> fused_cross(Vec<Lanes> a, Vec<Lanes> b) {
    return {fused(a.y, b.z, -(a.z * b.y)), fused(a.z, b.x, -(a.x * b.z)), fused(a.x, b.y, -(a.y * b.x))};
}

template <class T, class Array> INLINE Vec<T> read_vec(const Array& array, i64 at) {
    return {T(array[at]), T(array[at + 1]), T(array[at + 2])};
}
template <class T, class Array> INLINE void write_vec(const Array& array, i64 at, Vec<T> v) {
    array[at] = v.x, array[at + 1] = v.y, array[at + 2] = v.z;
}
template <int FIELDS, class Array> INLINE Vec<Lanes> load_vec(const Array& array, int row, int field) {
    i64 at = tiled<FIELDS>(row, field);
    return {load(array, at), load(array, at + TILE), load(array, at + 2 * TILE)};
}
template <int FIELDS, class Array> INLINE void store_vec(const Array& array, int row, int field, Vec<Lanes> v) {
    i64 at = tiled<FIELDS>(row, field);
    store(array, at, v.x), store(array, at + TILE, v.y), store(array, at + 2 * TILE, v.z);
}

// Two indices in one List entry.
INLINE i64 join_indices(int high, int low) { return i64(u64(unsigned(high)) << 32 | unsigned(low)); }
INLINE int high_index(i64 entry) { return int(entry >> 32); }
INLINE int low_index(i64 entry) { return int(entry); }

// A bijection that scatters neighbouring integers (Stafford's "variant 13" constants).
INLINE u64 scramble(u64 x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ull;
    x = (x ^ x >> 27) * 0x94d049bb133111ebull;
    return x ^ x >> 31;
}

// Integers add up to the same in any order; floats do not. Resolution 2^-52, range 2^43.
struct Fixed {
    i64 coarse, fine;
};
INLINE Fixed to_fixed(double x) {
    double scaled = clamp(x, -1e12, 1e12) * 0x1p20;
    i64 coarse = i64(scaled);
    return {coarse, i64((scaled - double(coarse)) * 0x1p32)};
}
template <class Array> INLINE double read_sum(const Array& sums, i64 index) {
    return double(sums[2 * index]) * 0x1p-20 + double(sums[2 * index + 1]) * 0x1p-52;
}
INLINE void add_to_sum(Out<i64> sums, i64 index, double x) {
    Fixed term = to_fixed(x);
    atomic_add(&sums[2 * index], term.coarse);
    atomic_add(&sums[2 * index + 1], term.fine);
}

// One thread's share of some maxima and sums. The launcher folds it into the caller's words.
template <int MAXIMA, int SUMS> struct Tally {
    double maxima[MAXIMA + 1];
    i64 sums[2 * SUMS + 1] = {};

    INLINE Tally() {
        for (int k = 0; k < MAXIMA; ++k) maxima[k] = -HUGE_VALUE;
    }
    INLINE void raise(int which, double x) { maxima[which] = larger(x, maxima[which]); }
    INLINE void count(int which, i64 n) { sums[2 * which] += n * (1 << 20); }
    INLINE void add(int which, double x) {  // A run that diverges may pass the range, so the sum is unsigned.
        Fixed term = to_fixed(x);
        sums[2 * which] += u64(term.coarse), sums[2 * which + 1] += term.fine;
    }
    INLINE void fold_into(Out<i64> words) const {
        for (int k = 0; k < MAXIMA; ++k)
            if (maxima[k] > -HUGE_VALUE) atomic_max(&words[k], maxima[k]);
        for (int k = 0; k < 2 * SUMS; ++k)
            if (sums[k]) atomic_add(&words[MAXIMA + k], sums[k]);
    }
};
