// All colours of a layer in one launch. A cluster of PARTS thread blocks holds the layer's records in shared
// memory, and has a barrier after each colour. contacts/layers.py says who holds what.

extern __shared__ __align__(16) real stage[];

constexpr int PLACE_BITS = 13, END_BITS = 16;  // As in contacts/layers.cpp.

#if PARTS > 1
#define CLUSTER __cluster_dims__(PARTS, 1, 1)
INLINE void barrier() { __cluster_barrier_arrive(), __cluster_barrier_wait(); }
INLINE Out<real> stage_of(unsigned part) { return static_cast<Out<real>>(__cluster_map_shared_rank(stage, part)); }
#else
#define CLUSTER
INLINE void barrier() { __syncthreads(); }
INLINE Out<real> stage_of(unsigned) { return stage; }
#endif

// Where a part keeps its k-th piece. The pieces of a record change places, so that each reaches every bank.
template <int WORDS> INLINE int staged(unsigned k) { return (k ^ k / 8 % (WORDS / PIECE_WORDS)) * PIECE_WORDS; }

// `ends` has one word a row: the part and the place of each end.
INLINE unsigned staged_end(In<int> ends, i64 at) {
    unsigned both = ends[(at >> 1 & -TILE) + (at & (TILE - 1))];
    return at & TILE ? both >> END_BITS : both % (1 << END_BITS);
}

// Whatever array the kernel names, it gets the staged one.
template <int WORDS> INLINE void gather(In<real>, In<int> ends, i64 at, Lanes (&words)[WORDS]) {
    unsigned end = staged_end(ends, at), first = end % (1 << PLACE_BITS) * (WORDS / PIECE_WORDS);
    UNROLL for (int w = 0; w < WORDS; w += PIECE_WORDS) {
        real piece[PIECE_WORDS];
        read_record(stage_of(end >> PLACE_BITS), staged<WORDS>(first + w / PIECE_WORDS), piece);
        UNROLL for (int k = 0; k < PIECE_WORDS; ++k) words[w + k] = piece[k];
    }
}
template <int WORDS> INLINE void scatter(Out<real>, In<int> ends, i64 at, Lanes (&words)[WORDS]) {
    unsigned end = staged_end(ends, at), first = end % (1 << PLACE_BITS) * (WORDS / PIECE_WORDS);
    UNROLL for (int w = 0; w < WORDS; w += PIECE_WORDS) {
        real piece[PIECE_WORDS];
        UNROLL for (int k = 0; k < PIECE_WORDS; ++k) piece[k] = words[w + k];
        write_record(stage_of(end >> PLACE_BITS), staged<WORDS>(first + w / PIECE_WORDS), piece);
    }
}

// Slots below `moving` take the momentum, as in contacts/sweeps.cpp. `target` holds their previous records.
template <int WORDS> INLINE void stage_in(In<int> members, int count, In<real> source, In<real> target, int moving, real momentum) {
    constexpr unsigned PIECES = WORDS / PIECE_WORDS;
    _Pragma("unroll 4") for (unsigned k = threadIdx.x; k < count * PIECES; k += blockDim.x) {
        int slot = members[k / PIECES];
        i64 at = i64(slot) * WORDS + k % PIECES * PIECE_WORDS;
        real now[PIECE_WORDS], before[PIECE_WORDS];
        read_record(source, at, now);
        if (slot < moving) {
            read_record(target, at, before);
            UNROLL for (int w = 0; w < PIECE_WORDS; ++w) now[w] += (now[w] - before[w]) * momentum;
        }
        write_record(stage, staged<WORDS>(k), now);
    }
}

template <int WORDS> INLINE void stage_out(In<int> members, int count, Out<real> target) {
    constexpr unsigned PIECES = WORDS / PIECE_WORDS;
    _Pragma("unroll 4") for (unsigned k = threadIdx.x; k < count * PIECES; k += blockDim.x) {
        real now[PIECE_WORDS];
        read_record(stage, staged<WORDS>(k), now);
        write_record(target, i64(members[k / PIECES]) * WORDS + k % PIECES * PIECE_WORDS, now);
    }
}
