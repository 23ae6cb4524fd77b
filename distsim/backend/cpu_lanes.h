// SIMD lanes in the compilers' portable vector types. Every operation is exactly rounded and lanes
// never mix, so results do not depend on the vector width.

#if defined(__AVX512F__) && defined(__AVX512DQ__)
#define VECTOR_BYTES 64
#elif defined(__AVX__) || DOUBLE_PRECISION
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

#define EIGHT_FLOATS (VECTOR_BYTES == 32 && !DOUBLE_PRECISION)

constexpr int LANES = VECTOR_BYTES / sizeof(real);

// A ROW_KERNEL that takes a Batch gets up to MOST vectors of one colour. It can then work in short loops,
// whose turns the processor overlaps; one long turn is a chain of latencies.
struct Batch {
    static constexpr int MOST = LANES < 16 ? 8 : 4;  // With more rows, large beds are slower.
    int vectors;
};

#define UNROLL _Pragma("GCC unroll 16")
#define ROLLED _Pragma("GCC unroll 1")  // Unrolled first, a loop is no longer vectorised.

template <class T, int N> struct VectorOf {
    typedef T type __attribute__((vector_size(N * sizeof(T))));
    typedef T unaligned __attribute__((vector_size(N * sizeof(T)), aligned(sizeof(T))));
};
template <int N> using Reals = typename VectorOf<real, N>::type;
using Lanes = Reals<LANES>;
using LaneMask = decltype(Lanes{} < Lanes{});

template <int N> INLINE Reals<N> load_reals(const real* at) {
    return *reinterpret_cast<const typename VectorOf<real, N>::unaligned*>(at);
}
template <int N> INLINE void store_reals(real* at, Reals<N> x) {
    *reinterpret_cast<typename VectorOf<real, N>::unaligned*>(at) = x;
}
INLINE Lanes load(const real* array, i64 at) { return load_reals<LANES>(array + at); }
INLINE void store(real* array, i64 at, Lanes x) { store_reals<LANES>(array + at, x); }
INLINE real lane(const Lanes& x, int k) { return x[k]; }
INLINE Lanes lane_numbers() {
    Lanes numbers;
    UNROLL for (int k = 0; k < LANES; ++k) numbers[k] = k;
    return numbers;
}

INLINE Lanes square_root(Lanes x) {
#if defined(__clang__) && __clang_major__ >= 18
    return __builtin_elementwise_sqrt(x);
#elif !defined(__clang__) && VECTOR_BYTES == 64 && !DOUBLE_PRECISION
    return __builtin_ia32_sqrtps512_mask(x, x, -1, 4);
#elif EIGHT_FLOATS
    return __builtin_ia32_sqrtps256(x);
#else
    for (int k = 0; k < LANES; ++k) x[k] = square_root(x[k]);
    return x;
#endif
}

// GCC does not see that these instructions are common.h's comparisons.
#if !defined(__clang__) && EIGHT_FLOATS
INLINE Lanes smaller(Lanes a, Lanes b) { return __builtin_ia32_minps256(a, b); }
INLINE Lanes larger(Lanes a, Lanes b) { return __builtin_ia32_maxps256(a, b); }
#endif

// a b + c, rounded once. A processor without the instruction gets the same bits from the C library.
INLINE Lanes fused(Lanes a, Lanes b, Lanes c) {
#if defined(__clang__) && __clang_major__ >= 17
    return __builtin_elementwise_fma(a, b, c);
#elif VECTOR_BYTES == 64 && !DOUBLE_PRECISION
    return __builtin_ia32_vfmaddps512_mask(a, b, c, -1, 4);
#elif defined(__FMA__) && EIGHT_FLOATS
    return __builtin_ia32_vfmaddps256(a, b, c);
#else
    for (int k = 0; k < LANES; ++k) c[k] = DOUBLE_PRECISION ? __builtin_fma(a[k], b[k], c[k]) : __builtin_fmaf(a[k], b[k], c[k]);
    return c;
#endif
}

INLINE unsigned lane_bits(LaneMask mask) {
#if VECTOR_BYTES == 64 && !DOUBLE_PRECISION
    return (unsigned short)__builtin_ia32_cvtd2mask512(mask);
#elif defined(__AVX__) && !DOUBLE_PRECISION
    return __builtin_ia32_movmskps256((Lanes)mask);
#else
    unsigned bits = 0;
    for (int k = 0; k < LANES; ++k) bits |= unsigned(mask[k] & 1) << k;
    return bits;
#endif
}
INLINE int lane_count(LaneMask mask) { return __builtin_popcount(lane_bits(mask)); }

template <int... I> struct Indices {};
template <int N, int... I> struct CountTo : CountTo<N - 1, N - 1, I...> {};
template <int... I> struct CountTo<0, I...> {
    using type = Indices<I...>;
};

// Element i of the result is element Pick::at(i, N) of a followed by b.
template <class Pick, int N, int... I> INLINE Reals<sizeof...(I)> pick(Reals<N> a, Reals<N> b, Indices<I...>) {
#if defined(__clang__) || __GNUC__ >= 12
    return __builtin_shufflevector(a, b, Pick::at(I, N)...);
#else
    return Reals<sizeof...(I)>{(Pick::at(I, N) < N ? a : b)[Pick::at(I, N) % N]...};
#endif
}
template <class Pick, int OUT = LANES, int N = LANES> INLINE Reals<OUT> shuffle(Reals<N> a, Reals<N> b) {
    return pick<Pick, N>(a, b, typename CountTo<OUT>::type{});
}
template <int FIRST> struct From {
    static constexpr int at(int i, int) { return FIRST + i; }
};
// Within each SPAN elements, runs of RUN from a and b in turn, taken from the lower or upper half.
template <int SPAN, int RUN, int HALF> struct Zip {
    static constexpr int at(int i, int n) {
        return i / SPAN * SPAN + HALF * SPAN / 2 + i % SPAN / (2 * RUN) * RUN + i % RUN + i / RUN % 2 * n;
    }
};

template <int N = LANES> INLINE real lane_max(Reals<N> x) {
    if constexpr (N == 2) {
        return x[0] > x[1] ? x[0] : x[1];
    } else {
        Reals<N / 2> low = shuffle<From<0>, N / 2, N>(x, x), high = shuffle<From<N / 2>, N / 2, N>(x, x);
        return lane_max<N / 2>(low > high ? low : high);
    }
}

// The sum of the lanes, each cut to an integer first. It must fit 32 bits.
INLINE int lane_total(Lanes x) {
    int total = 0, whole[LANES];
    ROLLED for (int k = 0; k < LANES; ++k) whole[k] = int(x[k]);
    ROLLED for (int k = 0; k < LANES; ++k) total += whole[k];
    return total;
}

// One vector from PIECE words of each of the records index[0], index[PIECE], index[2 PIECE], ...
template <int WORDS, int PIECE, int N = LANES> INLINE Reals<N> load_pieces(const real* records, const int* index) {
    if constexpr (N == PIECE) {
        return load_reals<N>(records + u64(unsigned(*index)) * WORDS);
    } else {
        return shuffle<From<0>, N, N / 2>(load_pieces<WORDS, PIECE, N / 2>(records, index),
                                          load_pieces<WORDS, PIECE, N / 2>(records, index + N / 2));
    }
}
template <int WORDS, int PIECE, int N = LANES> INLINE void store_pieces(real* records, const int* index, Reals<N> x) {
    if constexpr (N == PIECE) {
        store_reals<N>(records + u64(unsigned(*index)) * WORDS, x);
    } else {
        store_pieces<WORDS, PIECE, N / 2>(records, index, shuffle<From<0>, N / 2, N>(x, x));
        store_pieces<WORDS, PIECE, N / 2>(records, index + N / 2, shuffle<From<N / 2>, N / 2, N>(x, x));
    }
}

template <int SPAN, int RUN> INLINE void zip(Lanes& a, Lanes& b) {
    Lanes low = shuffle<Zip<SPAN, RUN, 0>>(a, b);
    b = shuffle<Zip<SPAN, RUN, 1>>(a, b), a = low;
}

// Transposes every 4 x 4 square of four vectors.
INLINE void transpose_squares(Lanes* v) {
    Lanes a = v[0], b = v[1], c = v[2], d = v[3];
    zip<4, 1>(a, b), zip<4, 1>(c, d), zip<4, 2>(a, c), zip<4, 2>(b, d);
    v[0] = a, v[1] = c, v[2] = b, v[3] = d;
}

// Whole records are loaded and transposed, several times faster than the processors' own gathers.
// Sixteen lanes move eight words at a time, which halves the loads and stores.
template <int WORDS> constexpr int PIECE_OF = WORDS == 8 && LANES == 16 ? 8 : 4;

// From vectors of pieces to vectors of words, and back.
template <int PIECE, int WORDS> INLINE void transpose(Lanes (&words)[WORDS]) {
    UNROLL for (int k = 0; k < WORDS; k += 4) transpose_squares(words + k);
    if constexpr (PIECE == 8) {
        UNROLL for (int k = 0; k < 4; ++k) zip<8, 4>(words[k], words[k + 4]);
    }
}

// words[w] becomes word w of the records indices[at], indices[at + 1], ...
template <int WORDS> INLINE void gather(const real* records, const int* indices, i64 at, Lanes (&words)[WORDS]) {
    constexpr int PIECE = PIECE_OF<WORDS>;
    UNROLL for (int k = 0; k < WORDS; ++k)
        words[k] = load_pieces<WORDS, PIECE>(records + k / PIECE * PIECE, indices + at + k % PIECE);
    transpose<PIECE>(words);
}

// The inverse of gather. It spoils `words`.
template <int WORDS> INLINE void scatter(real* records, const int* indices, i64 at, Lanes (&words)[WORDS]) {
    constexpr int PIECE = PIECE_OF<WORDS>;
    transpose<PIECE>(words);
    UNROLL for (int k = 0; k < WORDS; ++k)
        store_pieces<WORDS, PIECE>(records + k / PIECE * PIECE, indices + at + k % PIECE, words[k]);
}

// The next two work on two records at once, before or after a single transposition. common.h defines them.
template <int WORDS> constexpr int WHOLE_PIECE = WORDS == 8 && LANES >= 8 ? 8 : 4;

template <int PIECE, int... I> INLINE Lanes sides(int first_word, Indices<I...>) {
    return Lanes{(first_word + I % PIECE < 3 ? real(-1) : real(1))...};
}
template <int WORDS, int PIECE, int FIRST_WORD> struct Factor {
    static constexpr int at(int i, int) { return (EIGHT_FLOATS ? i / 4 * 4 + 4 : i / PIECE * PIECE + PIECE) - (WORDS == 8 && FIRST_WORD + i % PIECE < 3 ? 2 : 1); }
};

template <int WORDS> INLINE void gather_relative(const real* records, const int* indices, i64 a, i64 b, Lanes (&words)[WORDS]) {
    constexpr int PIECE = WHOLE_PIECE<WORDS>;
    UNROLL for (int k = 0; k < WORDS; ++k) {
        const real* part = records + k / PIECE * PIECE;
        words[k] = fused(load_pieces<WORDS, PIECE>(part, indices + a + k % PIECE), sides<PIECE>(k / PIECE * PIECE, CountTo<LANES>::type{}),
                         load_pieces<WORDS, PIECE>(part, indices + b + k % PIECE));
    }
    transpose<PIECE>(words);
}

template <int WORDS, int PIECE> INLINE void kick_pieces(real* records, const int* index, const Lanes* kicks, bool opposed) {
    Lanes first = load_pieces<WORDS, PIECE>(records, index), last = first;
    if constexpr (PIECE < WORDS) {
        last = load_pieces<WORDS, PIECE>(records + PIECE, index);
        store_pieces<WORDS, PIECE>(records + PIECE, index, fused(kicks[PIECE], shuffle<Factor<WORDS, PIECE, PIECE>>(last, last), last));
    }
#if EIGHT_FLOATS  // They shuffle faster within their halves, and a load can fill both with the factors.
    if constexpr (PIECE == 8) {
        double factors;
        __builtin_memcpy(&factors, records + u64(unsigned(*index)) * WORDS + 6, 8);
        last = Lanes(VectorOf<double, 4>::type{factors, factors, factors, factors});
    }
#endif
    Lanes kick = opposed ? kicks[0] * sides<PIECE>(0, CountTo<LANES>::type{}) : kicks[0];
    store_pieces<WORDS, PIECE>(records, index, fused(kick, shuffle<Factor<WORDS, PIECE, 0>>(last, last), first));
}

template <int WORDS> INLINE void scatter_kicks(real* records, const int* indices, i64 a, i64 b, Lanes (&kicks)[WORDS]) {
    constexpr int PIECE = WHOLE_PIECE<WORDS>;
    transpose<PIECE>(kicks);
    UNROLL for (int k = 0; k < PIECE; ++k) {
        kick_pieces<WORDS, PIECE>(records, indices + a + k, kicks + k, true);
        kick_pieces<WORDS, PIECE>(records, indices + b + k, kicks + k, false);
    }
}
