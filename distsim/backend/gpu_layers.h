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

// A thread fetches its next row while it works on this one, or each row would wait for memory several times over.
// The compiler drops the fields that a kernel never reads. Those that all rows have alike are kept in row 0.
template <int FIELDS, u64 COMMON> struct Fetched {
    real words[FIELDS];

    INLINE Fetched(In<real> rows) {
        UNROLL for (int field = 0; field < FIELDS; ++field) words[field] = COMMON >> field & 1 ? rows[field * TILE] : 0;
    }
    INLINE void fetch(In<real> rows, int row) {
        In<real> first = rows + tiled<FIELDS>(row, 0);
        UNROLL for (int field = 0; field < FIELDS; ++field)
            if (!(COMMON >> field & 1)) words[field] = __ldcs(&first[field * TILE]);
    }
};

// The kernel sees its row as row 0 of this tile, which lives in registers. Row 1 marks what it has stored.
template <int FIELDS> struct Held {
    real tile[FIELDS * TILE];

    template <u64 COMMON> INLINE Held(const Fetched<FIELDS, COMMON>& fetched) {
        UNROLL for (int field = 0; field < FIELDS; ++field) tile[field * TILE] = fetched.words[field], tile[field * TILE + 1] = 0;
    }
    INLINE void put_back(Out<real> rows, int row) const {
        Out<real> first = rows + tiled<FIELDS>(row, 0);
        UNROLL for (int field = 0; field < FIELDS; ++field)
            if (tile[field * TILE + 1] != 0) __stcs(&first[field * TILE], tile[field * TILE]);
    }
};

INLINE Lanes load(In<real> array, i64 at) { return array[at]; }
INLINE void store(Out<real> array, i64 at, Lanes x) { array[at] = x, array[at + 1] = 1; }

// A row's `ends` are one word, with the part and the place of each.
INLINE unsigned staged_end(In<int> ends, i64 at) { return at ? unsigned(ends[0]) >> END_BITS : ends[0] & ((1 << END_BITS) - 1); }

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

// The pieces that a thread asks for at once.
constexpr unsigned PIECES_IN = 4, PIECES_OUT = 10;

// Slots below `moving` take the momentum, as in contacts/sweeps.cpp. `target` holds their previous records.
template <int WORDS> INLINE void stage_in(In<int> members, int count, In<real> source, In<real> target, int moving, real momentum) {
    constexpr unsigned PIECES = WORDS / PIECE_WORDS;
    const unsigned end = count * PIECES;
    auto slot_of = [&](unsigned k) { return k < end ? members[k / PIECES] : -1; };
    int slots[PIECES_IN];
    UNROLL for (int b = 0; b < PIECES_IN; ++b) slots[b] = slot_of(threadIdx.x + b * blockDim.x);
    _Pragma("unroll 1") for (unsigned first = threadIdx.x; first < end; first += PIECES_IN * blockDim.x) {
        real now[PIECES_IN][PIECE_WORDS], before[PIECES_IN][PIECE_WORDS];
        bool moves[PIECES_IN];
        UNROLL for (int b = 0; b < PIECES_IN; ++b) {
            i64 at = i64(slots[b]) * WORDS + first % PIECES * PIECE_WORDS;
            if (slots[b] >= 0) read_record(source, at, now[b]);
            if ((moves[b] = unsigned(slots[b]) < unsigned(moving))) read_record(target, at, before[b]);
            slots[b] = slot_of(first + (PIECES_IN + b) * blockDim.x);
        }
        UNROLL for (int b = 0; b < PIECES_IN; ++b) {
            UNROLL for (int w = 0; w < PIECE_WORDS; ++w)
                if (moves[b]) now[b][w] += (now[b][w] - before[b][w]) * momentum;
            if (first + b * blockDim.x < end) write_record(stage, staged<WORDS>(first + b * blockDim.x), now[b]);
        }
    }
}

template <int WORDS> INLINE void stage_out(In<int> members, int count, Out<real> target) {
    constexpr unsigned PIECES = WORDS / PIECE_WORDS;
    const unsigned end = count * PIECES;
    _Pragma("unroll 1") for (unsigned first = threadIdx.x; first < end; first += PIECES_OUT * blockDim.x) {
        int slots[PIECES_OUT];
        UNROLL for (int b = 0; b < PIECES_OUT; ++b) slots[b] = members[smaller(first + b * blockDim.x, end - 1) / PIECES];
        UNROLL for (int b = 0; b < PIECES_OUT; ++b) {
            if (first + b * blockDim.x >= end) break;
            real now[PIECE_WORDS];
            read_record(stage, staged<WORDS>(first + b * blockDim.x), now);
            write_record(target, i64(slots[b]) * WORDS + first % PIECES * PIECE_WORDS, now);
        }
    }
}
