// The GPU's side of the kernel language; common.h lists what a prelude supplies. A thread is one lane.

typedef long long i64;
typedef unsigned long long u64;
#if DOUBLE_PRECISION
typedef double real;
typedef double2 Piece;
#else
typedef float real;
typedef float4 Piece;
#endif

#define INLINE __device__ __forceinline__
#define KERNEL static INLINE void
#define TASK_KERNEL KERNEL
#define ROW_KERNEL KERNEL
#define UNROLL _Pragma("unroll")
#define ROLLED

template <class T> using In = const T*;
template <class T> using Out = T*;

INLINE float square_root(float x) { return sqrtf(x); }
INLINE double square_root(double x) { return sqrt(x); }
INLINE float round_down(float x) { return floorf(x); }
INLINE double round_down(double x) { return floor(x); }
template <class T> INLINE T rounded(double x) { return T(x); }
template <class Array> INLINE void prefetch(const Array&, i64) {}  // Other warps hide the wait.
template <class Array> INLINE void prefetch_passing(const Array&, i64) {}
INLINE int lowest_bit(u64 bits) { return __ffsll(bits) - 1; }

constexpr int LANES = 1;
using Lanes = real;
using LaneMask = bool;

struct Batch {
    static constexpr int MOST = 1, vectors = 1;
    INLINE Batch(int range) {}
};

// A sweep meets each row once and each body often, so rows are the first to leave the caches. The compiler
// cannot merge such loads, which the larger rows' kernels need.
#if WITH_MANIFOLDS || WITH_HERTZ
INLINE Lanes load(In<real> array, i64 at) { return array[at]; }
INLINE void store(Out<real> array, i64 at, Lanes x) { array[at] = x; }
#else
INLINE Lanes load(In<real> array, i64 at) { return __ldcs(&array[at]); }
INLINE void store(Out<real> array, i64 at, Lanes x) { __stcs(&array[at], x); }
#endif
INLINE float fused(float a, float b, float c) { return fmaf(a, b, c); }
INLINE double fused(double a, double b, double c) { return fma(a, b, c); }
INLINE real lane(Lanes x, int) { return x; }
INLINE Lanes lane_numbers() { return 0; }
INLINE unsigned lane_bits(LaneMask mask) { return mask; }
INLINE int lane_count(LaneMask mask) { return mask; }
INLINE real lane_max(Lanes x) { return x; }
INLINE int lane_total(Lanes x) { return int(x); }

// Records move in pieces of 16 bytes, the widest access that a thread has.
constexpr int PIECE_WORDS = sizeof(Piece) / sizeof(real);

template <int WORDS> INLINE void read_record(In<real> records, i64 first, real (&words)[WORDS]) {
    UNROLL for (int w = 0; w < WORDS; w += PIECE_WORDS) {
        Piece piece = reinterpret_cast<const Piece&>(records[first + w]);
        UNROLL for (int k = 0; k < PIECE_WORDS; ++k) words[w + k] = (&piece.x)[k];
    }
}
template <int WORDS> INLINE void write_record(Out<real> records, i64 first, real (&words)[WORDS]) {
    UNROLL for (int w = 0; w < WORDS; w += PIECE_WORDS) {
        Piece piece;
        UNROLL for (int k = 0; k < PIECE_WORDS; ++k) (&piece.x)[k] = words[w + k];
        reinterpret_cast<Piece&>(records[first + w]) = piece;
    }
}

#ifdef PARTS  // gpu_layers.h defines them.
template <int WORDS> INLINE void gather(In<real> records, In<int> indices, i64 at, Lanes (&words)[WORDS]);
template <int WORDS> INLINE void scatter(Out<real> records, In<int> indices, i64 at, Lanes (&words)[WORDS]);
#else
template <int WORDS> INLINE void gather(In<real> records, In<int> indices, i64 at, Lanes (&words)[WORDS]) {
    read_record(records, i64(indices[at]) * WORDS, words);
}
template <int WORDS> INLINE void scatter(Out<real> records, In<int> indices, i64 at, Lanes (&words)[WORDS]) {
    write_record(records, i64(indices[at]) * WORDS, words);
}
#endif
template <int WORDS> INLINE void gather_relative(In<real> records, In<int> indices, i64 a, i64 b, Lanes (&words)[WORDS]) {
    Lanes other[WORDS];
    gather(records, indices, a, other), gather(records, indices, b, words);
    UNROLL for (int w = 0; w < WORDS; ++w) words[w] += w < 3 ? -other[w] : other[w];
}
template <int WORDS> INLINE void scatter_kicks(Out<real> records, In<int> indices, i64 a, i64 b, Lanes (&kicks)[WORDS]) {
    Lanes of_a[WORDS], of_b[WORDS];
    gather(records, indices, a, of_a), gather(records, indices, b, of_b);
    UNROLL for (int w = 0; w < WORDS / 4 * 3; ++w) {
        int factor = WORDS / 4 * 3 + w / 3;
        of_a[w] = fused(w < 3 ? -kicks[w] : kicks[w], of_a[factor], of_a[w]);
        of_b[w] = fused(kicks[w], of_b[factor], of_b[w]);
    }
    scatter(records, indices, a, of_a), scatter(records, indices, b, of_b);
}

// Each returns the value from before. CUDA has these for unsigned 64-bit words only.
INLINE int atomic_add(int* at, int x) { return atomicAdd(at, x); }
INLINE u64 atomic_add(u64* at, u64 x) { return atomicAdd(at, x); }
INLINE i64 atomic_add(i64* at, i64 x) { return atomicAdd(reinterpret_cast<u64*>(at), u64(x)); }
INLINE int atomic_swap_if(int* at, int expected, int x) { return atomicCAS(at, expected, x); }
INLINE u64 atomic_swap_if(u64* at, u64 expected, u64 x) { return atomicCAS(at, expected, x); }
INLINE i64 atomic_swap_if(i64* at, i64 expected, i64 x) {
    return atomicCAS(reinterpret_cast<u64*>(at), u64(expected), u64(x));
}

// The word holds the bits of a double. It only grows, so a stale first reading costs one more turn.
INLINE void atomic_max(i64* at, double x) {
    for (i64 seen = *at; x > __longlong_as_double(seen);) {
        i64 before = atomic_swap_if(at, seen, __double_as_longlong(x));
        if (before == seen) return;
        seen = before;
    }
}

constexpr int WARP = 32;

// atomic_add(counter, 1), but with one atomic for all threads of a warp that ask for the same counter.
template <class T> INLINE T take_ticket(T* counter) {
    unsigned peers = __match_any_sync(__activemask(), reinterpret_cast<u64>(counter));
    int ahead = __popc(peers & ((1u << threadIdx.x % WARP) - 1));
    T first = ahead ? 0 : atomic_add(counter, T(__popc(peers)));
    return __shfl_sync(peers, first, lowest_bit(peers)) + ahead;
}

INLINE int claim_rows(int* counter, int rows) { return rows ? take_ticket(counter) : 0; }

// Word 0 counts the entries, even those past the end.
struct List {
    Out<i64> words;
    i64 size;

    INLINE void append(i64 entry) {
        i64 at = 1 + take_ticket(&words[0]);
        if (at < size) words[at] = entry;
    }
};

// Every thread of the warp must get here. Only the first then touches the caller's words.
template <template <int, int> class Tally, int MAXIMA, int SUMS>
INLINE void fold_warp(Tally<MAXIMA, SUMS>& tally, Out<i64> words) {
    const Tally<MAXIMA, SUMS> empty;
    bool used = false;
    UNROLL for (int k = 0; k < MAXIMA; ++k) used |= tally.maxima[k] != empty.maxima[k];
    UNROLL for (int k = 0; k < 2 * SUMS; ++k) used |= tally.sums[k] != 0;
    if (!__any_sync(~0u, used)) return;  // Most sweeps measure nothing.
    UNROLL for (int apart = WARP / 2; apart; apart /= 2) {
        UNROLL for (int k = 0; k < MAXIMA; ++k) tally.raise(k, __shfl_xor_sync(~0u, tally.maxima[k], apart));
        UNROLL for (int k = 0; k < 2 * SUMS; ++k) tally.sums[k] += __shfl_xor_sync(~0u, tally.sums[k], apart);
    }
    if (threadIdx.x % WARP == 0) tally.fold_into(words);
}
