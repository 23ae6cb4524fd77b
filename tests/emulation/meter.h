// Counts the device memory that a launch touches, in the sectors of 32 bytes that a GPU moves.
//
//   moved    each sector once, or twice if it is both read and written, as by an atomic: a perfect cache within a
//            launch, and none between launches or across a barrier. Shared memory is free; the loads
//            and stores that fill and empty it are not
//   fetched  what warps ask for: a sector for each separate access that one of their threads makes to it
//   used     the part of `fetched` that they name, which is all of it if accesses are coalesced

namespace meter {

using host::Word;
constexpr int SECTOR = 32;
constexpr unsigned ROOM = 1 << 19;

struct Sector {
    Word address, warp;
    char before[SECTOR];
    unsigned char thread, thread_words, thread_accesses, warp_words, warp_accesses, out_words;
    bool in, again;
};
static Sector table[ROOM];
static unsigned touched[ROOM / 2], touches;
static long long moved, fetched, used;

static Sector& find(const void* at) {
    Word address = Word(at) / SECTOR;
    unsigned slot = address % ROOM;
    for (unsigned step = 1 | address / ROOM * 40503; table[slot].address && table[slot].address != address;)
        slot = (slot + step) % ROOM;
    if (!table[slot].address) {
        if (touches == ROOM / 2) host::fail("the launch is too large for the meter");
        table[touched[touches++] = slot] = {address, ~0ull};
        __builtin_memcpy(table[slot].before, (const void*)(address * SECTOR), SECTOR);
    }
    return table[slot];
}

static unsigned words_of(const void* at, int bytes) { return ((1 << bytes / 4) - 1) << Word(at) % SECTOR / 4; }

static Sector& name(const void* at, int bytes) {
    static Sector ignored;
    if (host::is_shared(at)) return ignored;
    Sector& sector = find(at);
    Word warp = Word(blockIdx.y) << 48 | Word(blockIdx.x) << 16 | threadIdx.x / host::WARP;
    if (sector.warp != warp) sector.warp = warp, sector.warp_words = sector.warp_accesses = 0, sector.thread = 255;
    if (sector.thread != threadIdx.x) sector.thread = threadIdx.x, sector.thread_words = sector.thread_accesses = 0;
    sector.thread_accesses += !(sector.thread_words & words_of(at, bytes));
    sector.thread_words |= words_of(at, bytes);
    if (sector.thread_accesses > sector.warp_accesses) ++sector.warp_accesses, fetched += SECTOR;
    used += 4 * __builtin_popcount(words_of(at, bytes) & ~sector.warp_words);
    sector.warp_words |= words_of(at, bytes);
    return sector;
}

__attribute__((noinline)) static void read(const void* at, int bytes) { name(at, bytes).in = true; }

// An Out<T> does not tell reading from writing. A word that is named twice and has changed saw both.
__attribute__((noinline)) static void read_or_write(const void* at, int bytes) {
    Sector& sector = name(at, bytes);
    sector.again |= (sector.out_words & words_of(at, bytes)) != 0;
    sector.out_words |= words_of(at, bytes);
}

static void forget() {
    for (; touches; --touches) {
        Sector& sector = table[touched[touches - 1]];
        bool changed = __builtin_memcmp(sector.before, (const void*)(sector.address * SECTOR), SECTOR);
        int bytes = (sector.in && sector.out_words) || (sector.again && changed) ? 2 * SECTOR : SECTOR;
        moved += bytes;
        sector.address = 0;
    }
}
static const bool hooked = (host::at_barrier = forget, host::at_atomic = [](const void* at) { find(at).in = true; });

extern "C" void read_meter(long long* figures) {
    forget();
    figures[0] = moved, figures[1] = fetched, figures[2] = used;
    moved = fetched = used = 0;
}

template <class T> struct Readable : host::Readable<T> {
    const T& operator[](long long at) const {
        const T& element = host::Readable<T>::operator[](at);
        return read(&element, sizeof(T)), element;
    }
    Readable operator+(long long step) const { return {host::Readable<T>::operator+(step)}; }
};
template <class T> struct Writable : Readable<T> {
    T& operator[](long long at) const {
        const T& element = host::Readable<T>::operator[](at);
        return read_or_write(&element, sizeof(T)), const_cast<T&>(element);
    }
    Writable operator+(long long step) const { return {Readable<T>::operator+(step)}; }
};

template <class Vector> struct Piece : Vector {
    Piece() = default;
    Piece(const Piece& from) : Vector(from) { name(&from, 16); }
    void operator=(const Piece& from) { Vector::operator=(from), name(this, 16); }
};

}  // namespace meter

template <class T> constexpr int host::CODE<meter::Readable<T>> = host::CODE<host::Readable<T>>;
template <class T> constexpr int host::CODE<meter::Writable<T>> = host::CODE<host::Writable<T>>;

#define float4 meter::Piece<host::Vector<float, 4>>
#define double2 meter::Piece<host::Vector<double, 2>>
