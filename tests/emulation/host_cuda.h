// Enough of CUDA C++ to run __global__ functions on the host, as unkindly as a GPU may.
//
// Warps run one at a time, in shuffled order. A warp's threads are coroutines, also shuffled, which
// meet at the warp-level intrinsics. An error ends the launch with a message.
//
// With shared memory, all warps of a cluster run from barrier to barrier, again shuffled. Shared memory
// starts poisoned, and it is an error for two threads to touch the same 16 bytes between two barriers.

#undef _FORTIFY_SOURCE  // It forbids longjmp between stacks.
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __cluster_dims__(x, y, z)

static struct { unsigned x, y; } threadIdx, blockIdx, blockDim, gridDim;

namespace host {

typedef unsigned long long Word;
constexpr int WARP = 32;

enum State { NEW, READY, DONE, AT_BARRIER, ASKING_WHO_IS_ACTIVE, SHUFFLING, MATCHING };
struct Thread {
    jmp_buf start, resume;
    State state;
    unsigned mask, source;
    Word offered, received;
    alignas(64) char stack[1 << 16];
};

constexpr unsigned MOST_WARPS = 8 * 16, MOST_PARTS = 8, MOST_SHARED = 1 << 18;
static Thread *warps[MOST_WARPS], *warp;
static Thread* running;
static jmp_buf scheduler;
static char error[200];
static void (*body)(void**);
static void** arguments;
static Word random_state = 1;

alignas(16) static char shared[MOST_PARTS][MOST_SHARED];
static struct { Word period; Thread* thread; } last_touch[MOST_PARTS * MOST_SHARED / 16];
static Word period;  // Between two barriers.
static unsigned parts, shared_bytes;
static void (*at_barrier)(), (*at_atomic)(const void*);  // For the meter.

static bool is_shared(const void* at) { return Word(at) - Word(shared) < sizeof shared; }

static unsigned random_below(unsigned limit) {
    random_state = random_state * 6364136223846793005ull + 1442695040888963407ull;
    return (random_state >> 32) * limit >> 32;
}
static void shuffle(unsigned* order, unsigned count) {
    for (unsigned k = 0; k < count; ++k) {
        unsigned other = random_below(k + 1);
        order[k] = order[other], order[other] = k;
    }
}

[[noreturn]] __attribute__((noinline, cold)) static void fail(const char* format, long long a = 0, long long b = 0) {
    snprintf(error, sizeof error, format, a, b);
    _longjmp(scheduler, 1);
}

static void touch(const void* at) {
    if (!is_shared(at)) return;
    auto& last = last_touch[(Word(at) - Word(shared)) / 16];
    if (last.period == period && last.thread != running) fail("two threads race for shared memory");
    last = {period, running};
}

static void thread_main() {
    if (_setjmp(running->start)) body(arguments);
    running->state = DONE;
    _longjmp(scheduler, 1);
}

// Only the first jump onto a stack needs a context; those cost a system call.
__attribute__((noinline)) static void create(Thread& thread) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = thread.stack, context.uc_stack.ss_size = sizeof thread.stack;
    makecontext(&context, thread_main, 0);
    running = &thread;
    if (!_setjmp(scheduler)) setcontext(&context);
}

__attribute__((noinline)) static void advance(Thread& thread) {
    running = &thread;
    if (!_setjmp(scheduler)) _longjmp(thread.state == NEW ? thread.start : thread.resume, 1);
}

__attribute__((noinline)) static Word meet(State state, unsigned mask, Word offered, unsigned source) {
    if (!(mask >> (running - warp) & 1)) fail("a thread is missing from its own mask %llx", mask);
    if (!(mask >> source & 1)) fail("lane %lld is read, but is not in the mask %llx", source, mask);
    running->state = state, running->mask = mask, running->offered = offered, running->source = source;
    if (!_setjmp(running->resume)) _longjmp(scheduler, 1);
    return running->received;
}

static unsigned threads_in(State state, unsigned mask) {
    unsigned found = 0;
    for (int k = 0; k < WARP; ++k) found |= unsigned(warp[k].state == state && warp[k].mask == mask) << k;
    return found;
}

static unsigned offering(Word word) {
    unsigned found = 0;
    for (int k = 0; k < WARP; ++k) found |= unsigned(warp[k].offered == word) << k;
    return found;
}

// Lets go the threads whose intrinsic is complete. Returns whether there were any.
static bool release() {
    unsigned active = threads_in(ASKING_WHO_IS_ACTIVE, ~0u);
    unsigned strays = random_below(4) ? 0 : active & random_below(~0u);  // A GPU need not converge.
    bool released = false;
    for (int k = 0; k < WARP; ++k) {
        Thread& thread = warp[k];
        State state = thread.state;
        if (state == ASKING_WHO_IS_ACTIVE) {
            thread.received = strays >> k & 1 ? strays : active & ~strays;
            thread.state = READY, released = true;
        } else if (state > ASKING_WHO_IS_ACTIVE && threads_in(state, thread.mask) == thread.mask) {
            unsigned matches = 0;
            for (int m = 0; m < WARP; ++m) {
                if (!(thread.mask >> m & 1)) continue;
                if (state == MATCHING && !(matches >> m & 1)) matches = thread.mask & offering(warp[m].offered);
                warp[m].received = state == MATCHING ? matches : warp[warp[m].source].offered;
                warp[m].state = READY, released = true;
            }
        }
    }
    return released;
}

static void begin_warp(unsigned index, unsigned first_thread) {
    if (!warps[index]) {
        warps[index] = static_cast<Thread*>(aligned_alloc(64, WARP * sizeof(Thread)));
        for (int k = 0; k < WARP; ++k) create(warps[index][k]);
    }
    warp = warps[index];
    for (int k = 0; k < WARP; ++k) warp[k].state = first_thread + k < blockDim.x ? NEW : DONE;
}

// Until each thread has ended or is at a barrier.
static void run_warp(unsigned first_thread) {
    unsigned order[WARP];
    shuffle(order, WARP);
    for (;;) {
        bool waiting = false;
        for (unsigned k : order) {
            threadIdx.x = first_thread + k;
            if (warp[k].state <= READY) advance(warp[k]);
            if (*error) return;
            waiting |= warp[k].state > AT_BARRIER;
        }
        if (!waiting) return;
        if (!release()) return void(snprintf(error, sizeof error, "a warp waits for a thread that never comes"));
    }
}

static void run_cluster(unsigned first_block) {
    unsigned per_block = blockDim.x / WARP, count = per_block * parts, order[MOST_WARPS];
    for (unsigned part = 0; part < parts; ++part) __builtin_memset(shared[part], 0x7E, shared_bytes);
    for (unsigned k = 0; k < count; ++k) begin_warp(k, k % per_block * WARP);
    for (unsigned waiting = 1; waiting;) {
        ++period, waiting = 0;
        shuffle(order, count);
        for (unsigned k = 0; k < count; ++k) {
            warp = warps[order[k]], blockIdx = {first_block + order[k] / per_block, 0};
            run_warp(order[k] % per_block * WARP);
            if (*error) return;
            for (int m = 0; m < WARP; ++m)
                if (warp[m].state == AT_BARRIER) warp[m].state = READY, ++waiting;
        }
        if (waiting % (count * WARP)) return void(snprintf(error, sizeof error, "some threads never reach a barrier"));
        if (at_barrier) at_barrier();
    }
}

__attribute__((noinline)) static void wait_at_barrier(bool of_cluster) {
    if (!shared_bytes || of_cluster != (parts > 1)) fail("this barrier does not span the launch's cluster");
    running->state = AT_BARRIER;
    if (!_setjmp(running->resume)) _longjmp(scheduler, 1);
}

// Like -ftz=true. The host cannot flush float32 alone, so double-precision builds flush nothing.
struct Flush {
#if defined(__x86_64__)
    unsigned saved = __builtin_ia32_stmxcsr();
    Flush(bool wanted) { __builtin_ia32_ldmxcsr(wanted ? saved | 0x8040 : saved); }
    ~Flush() { __builtin_ia32_ldmxcsr(saved); }
#else
    Flush(bool) {}
#endif
};

struct Launch {
    void (*body)(void**);
    void** arguments;
    unsigned* order;  // Room for one entry a warp.
    unsigned grid_x, grid_y, block, flush, parts, shared_bytes;
};

extern "C" const char* run_launch(const Launch* launch) {
    Flush flush(launch->flush);
    body = launch->body, arguments = launch->arguments, *error = 0;
    gridDim = {launch->grid_x, launch->grid_y}, blockDim = {launch->block, 1};
    parts = launch->parts, shared_bytes = launch->shared_bytes;
    unsigned per_block = (blockDim.x + WARP - 1) / WARP;
    unsigned count = shared_bytes ? gridDim.x / parts : per_block * gridDim.x * gridDim.y;
    shuffle(launch->order, count);
    for (unsigned k = 0; k < count && !*error; ++k) {
        if (shared_bytes) {
            run_cluster(launch->order[k] * parts);
            continue;
        }
        unsigned block = launch->order[k] / per_block, first_thread = launch->order[k] % per_block * WARP;
        blockIdx = {block % gridDim.x, block / gridDim.x};
        begin_warp(0, first_thread), run_warp(first_thread);
    }
    return *error ? error : nullptr;
}

// These stand in for the pointers In<T> and Out<T>. The array spans [base, base + size).
template <class T> struct Readable {
    T* base;
    long long size, offset;

    const T& operator[](long long at) const {
        if (__builtin_expect(Word(offset + at) >= Word(size), 0))
            fail("index %lld is outside an array of %lld", offset + at, size);
        return base[offset + at];
    }
    Readable operator+(long long step) const { return {base, size, offset + step}; }
};
template <class T> struct Writable : Readable<T> {
    T& operator[](long long at) const { return const_cast<T&>(Readable<T>::operator[](at)); }
    Writable operator+(long long step) const { return {Readable<T>::operator+(step)}; }
};

// `Span` is an Out<T>.
template <class Span> Span shared_of(unsigned part) {
    if (part >= parts) fail("block %lld is outside a cluster of %lld", part, parts);
    Span span;
    span.base = reinterpret_cast<decltype(span.base)>(shared[part]), span.size = shared_bytes / sizeof *span.base, span.offset = 0;
    return span;
}

template <class T, int N> struct Vector {
    T x, others[N - 1];

    Vector() = default;
    Vector(const Vector& from) { copy(&from, this, &from); }
    void operator=(const Vector& from) { copy(&from, this, this); }
    static void copy(const void* from, void* to, const void* in_memory) {
        if (Word(in_memory) % 16) fail("a 16-byte access is misaligned");
        touch(in_memory), __builtin_memcpy(to, from, 16);
    }
};

// A parameter's type as the compiler sees it: NumPy's kind and size, plus 0x10000 for an array.
template <class T> constexpr int CODE = (T(0.5) ? 'f' : T(-1) < 0 ? 'i' : 'u') << 8 | sizeof(T);
template <class T> constexpr int CODE<Readable<T>> = 0x10000 | CODE<T>;
template <class T> constexpr int CODE<Writable<T>> = 0x10000 | CODE<T>;

template <class... P> const int* codes(void (*)(P...)) {
    static const int list[] = {CODE<P>..., 0};
    return list;
}

template <class... P> inline void unpack(void (*kernel)(P...), void** arguments) {
    struct InOrder {  // Braces evaluate from left to right, which a call's parentheses need not.
        InOrder(void (*kernel)(P...), P... values) { kernel(values...); }
    };
    InOrder{kernel, *static_cast<P*>(*arguments++)...};
}

template <class To, class From> inline To bits(From from) {
    To to = 0;
    __builtin_memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
    return to;
}

}  // namespace host

#define EXPOSE(kernel)                                                                     \
    extern "C" void kernel##_body(void** arguments) { host::unpack(kernel, arguments); } \
    extern "C" const int* kernel##_codes() { return host::codes(kernel); }

typedef host::Vector<float, 4> float4;
typedef host::Vector<double, 2> double2;

#define fmaf __builtin_fmaf
#define fma __builtin_fma
#define sqrtf __builtin_sqrtf
#define sqrt __builtin_sqrt
#define floorf __builtin_floorf
#define floor __builtin_floor
#define __ffsll __builtin_ffsll
#define __popc __builtin_popcount
inline double __longlong_as_double(long long x) { return host::bits<double>(x); }
inline long long __double_as_longlong(double x) { return host::bits<long long>(x); }

// Threads give way only at warp-level intrinsics, so plain operations are atomic.
template <class T> inline T atomicCAS(T* at, T expected, T x) {
    if (host::at_atomic) host::at_atomic(at);
    T before = *at;
    if (before == expected) *at = x;
    return before;
}
template <class T> inline T atomicAdd(T* at, T x) { return atomicCAS(at, *at, T(*at + x)); }

template <class T> inline T __ldcs(const T* at) { return *at; }
template <class T> inline void __stcs(T* at, T x) { *at = x; }

inline void __syncthreads() { host::wait_at_barrier(false); }
inline void __cluster_barrier_arrive() {}
inline void __cluster_barrier_wait() { host::wait_at_barrier(true); }
template <class Span> inline Span __cluster_map_shared_rank(Span, unsigned part) { return host::shared_of<Span>(part); }

inline unsigned __activemask() { return host::meet(host::ASKING_WHO_IS_ACTIVE, ~0u, 0, 0); }
inline unsigned __match_any_sync(unsigned mask, host::Word x) {
    return host::meet(host::MATCHING, mask, x, threadIdx.x % host::WARP);
}
inline bool __any_sync(unsigned mask, bool x) { return __match_any_sync(mask, x) != mask || x; }
template <class T> inline T __shfl_sync(unsigned mask, T x, int source) {
    return host::bits<T>(host::meet(host::SHUFFLING, mask, host::bits<host::Word>(x), source));
}
template <class T> inline T __shfl_xor_sync(unsigned mask, T x, int apart) {
    return __shfl_sync(mask, x, threadIdx.x % host::WARP ^ apart);
}
