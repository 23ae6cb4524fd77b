// The CPU's side of the kernel language; common.h lists what a prelude supplies.

typedef long long i64;
typedef unsigned long long u64;
#if DOUBLE_PRECISION
typedef double real;
#else
typedef float real;
#endif

#define INLINE inline __attribute__((always_inline))
#define KERNEL static INLINE void
#define TASK_KERNEL KERNEL
#define ROW_KERNEL KERNEL

template <class T> using In = const T*;
template <class T> using Out = T*;

INLINE float square_root(float x) { return __builtin_sqrtf(x); }
INLINE double square_root(double x) { return __builtin_sqrt(x); }
INLINE float round_down(float x) { return __builtin_floorf(x); }
INLINE double round_down(double x) { return __builtin_floor(x); }
// For a rounding whose error matters: GCC 12 drops double -> float -> double when it vectorises it.
template <class T> INLINE T rounded(double x) {
    volatile T result = T(x);
    return result;
}
template <class T> INLINE void prefetch(const T* array, i64 at) { __builtin_prefetch(array + at); }
// For words that are used once. AMD's processors then keep the bodies in cache; Intel's may drop a small bed's rows.
template <class T> INLINE void prefetch_passing(const T* array, i64 at) {
#if defined(__SSE4A__)
    __builtin_prefetch(array + at, 0, 0);
#else
    prefetch(array, at);
#endif
}
INLINE int lowest_bit(u64 bits) { return __builtin_ctzll(bits); }

// Four or eight words that begin at a multiple of four.
template <int WORDS> INLINE void read_record(In<real> records, i64 first, real (&words)[WORDS]) {
    for (int word = 0; word < WORDS; ++word) words[word] = records[first + word];
}
template <int WORDS> INLINE void write_record(Out<real> records, i64 first, real (&words)[WORDS]) {
    for (int word = 0; word < WORDS; ++word) records[first + word] = words[word];
}

// Each returns the value from before. A locked instruction costs some 20 plain ones, so a lone thread does without.
template <class T> INLINE T atomic_add(T* at, T x) {
    return THREADED ? __atomic_fetch_add(at, x, __ATOMIC_RELAXED) : T(u64(*at = T(u64(*at) + x)) - x);  // Both wrap round.
}
template <class T> INLINE T atomic_swap_if(T* at, T expected, T x) {
    if (!THREADED) {
        T seen = *at;
        *at = seen == expected ? x : seen;
        return seen;
    }
    __atomic_compare_exchange_n(at, &expected, x, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return expected;
}

// The word holds the bits of a double.
INLINE void atomic_max(i64* at, double x) {
    i64 bits, seen = __atomic_load_n(at, __ATOMIC_RELAXED);
    __builtin_memcpy(&bits, &x, 8);
    for (double held; __builtin_memcpy(&held, &seen, 8), x > held;) seen = atomic_swap_if(at, seen, bits);
}

// For a counter that no other thread of a CPU visits, as of a ROW_KERNEL's own range. `rows` is at most LANES.
INLINE int claim_rows(int* counter, int rows) { return (*counter += rows) - rows; }

// Word 0 counts the entries, even those past the end. Batches keep threads off that one cache line.
struct List {
    static constexpr int BATCH = 512;
    i64* words;
    i64 size;
    int held = 0;
    i64 batch[BATCH];

    List(i64* words, i64 size) : words(words), size(size) {}
    INLINE void append(i64 entry) {
        batch[held++] = entry;
        if (held == BATCH) flush();
    }
    void flush() {
        i64 at = 1 + atomic_add(words, i64(held));
        if (at + held <= size) __builtin_memcpy(words + at, batch, 8 * held);
        held = 0;
    }
};

#include "backend/cpu_lanes.h"
