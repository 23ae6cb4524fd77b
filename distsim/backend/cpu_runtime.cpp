// The CPU's thread pool and counting sort. No headers and no OpenMP, so that any compiler will do.

typedef long long i64;

extern "C" {
int pthread_create(void** thread, const void* attributes, void* (*start)(void*), void* argument);
int pthread_join(void* thread, void** result);
int sched_yield();
int usleep(unsigned microseconds);
}

// The kernel's arguments follow this header in memory.
struct Call {
    void (*entry)(const void* arguments, i64 begin, i64 end);
    i64 count;
    i64 grain;  // The fewest elements that are worth a thread.
};

struct alignas(64) Worker {
    void* thread;
    i64 index;
    const Call* call;  // Null when the worker has finished.
    i64 shares;
    bool stop;
};
struct Pool {
    alignas(64) i64 threads;
    Worker workers[];
};

// Decaying impulses would turn subnormal, which some processors take a hundred times longer over.
struct FlushSubnormals {
#if defined(__x86_64__)
    unsigned saved = __builtin_ia32_stmxcsr();
    FlushSubnormals() { __builtin_ia32_ldmxcsr(saved | 0x8040); }
    ~FlushSubnormals() { __builtin_ia32_ldmxcsr(saved); }
#else
    FlushSubnormals() {}
#endif
};

// Spins while work is likely to come at once, then makes way for other processes, then sleeps.
template <class Ready> static void wait_until(Ready ready) {
    for (i64 turn = 0; !ready(); ++turn) {
        if (turn > 20000) usleep(turn > 21000 ? 2000 : 50);
        else if (turn > 500) sched_yield();
#if defined(__x86_64__)
        else __builtin_ia32_pause();
#endif
    }
}

// Shares are fixed rather than stolen, so that a thread finds its bodies in its own cache.
static void run_share(const Call* call, i64 share, i64 shares) {
    call->entry(call + 1, call->count * share / shares, call->count * (share + 1) / shares);
}

static void* work(void* argument) {
    Worker& worker = *static_cast<Worker*>(argument);
    FlushSubnormals flush;
    for (;;) {
        wait_until([&] {
            return __atomic_load_n(&worker.call, __ATOMIC_ACQUIRE) || __atomic_load_n(&worker.stop, __ATOMIC_ACQUIRE);
        });
        if (worker.stop) return nullptr;
        run_share(worker.call, worker.index, worker.shares);
        __atomic_store_n(&worker.call, nullptr, __ATOMIC_RELEASE);
    }
}

static void run(Pool* pool, const Call* call) {
    i64 shares = call->count / call->grain;
    shares = shares > pool->threads ? pool->threads : shares < 1 ? 1 : shares;
    for (i64 k = 1; k < shares; ++k) {
        pool->workers[k].shares = shares;
        __atomic_store_n(&pool->workers[k].call, call, __ATOMIC_RELEASE);
    }
    run_share(call, 0, shares);
    for (i64 k = 1; k < shares; ++k) wait_until([&] { return !__atomic_load_n(&pool->workers[k].call, __ATOMIC_ACQUIRE); });
}

// `pool` is zeroed memory, aligned to 64 bytes, of 64 bytes a thread and 64 more.
extern "C" void start_pool(Pool* pool, i64 threads) {
    for (pool->threads = 1; pool->threads < threads; ++pool->threads) {
        Worker& worker = pool->workers[pool->threads];
        worker = {nullptr, pool->threads, nullptr, 0, false};
        if (pthread_create(&worker.thread, nullptr, work, &worker)) break;  // Fewer threads give the same bits.
    }
}

extern "C" void stop_pool(Pool* pool) {
    for (; pool->threads > 1; --pool->threads) {
        Worker& worker = pool->workers[pool->threads - 1];
        __atomic_store_n(&worker.stop, true, __ATOMIC_RELEASE);
        pthread_join(worker.thread, nullptr);
    }
}

extern "C" void run_call(Pool* pool, const Call* call) {
    FlushSubnormals flush;
    run(pool, call);
}

extern "C" void run_program(Pool* pool, const Call* const* calls, i64 count, i64 times) {
    FlushSubnormals flush;
    while (times--)
        for (i64 k = 0; k < count; ++k) run(pool, calls[k]);
}

// The entry of a call whose elements are threads. Each has `length` pieces, of whichever calls are given.
struct Interleaved {
    const struct Piece { int call, begin, end; }* pieces;
    i64 length;
    const Call* calls[];
};
extern "C" void run_pieces(const Interleaved* plan, i64 first_thread, i64 end_thread) {
    for (i64 k = first_thread * plan->length; k < end_thread * plan->length; ++k) {
        const auto& piece = plan->pieces[k];
        if (const Call* call = plan->calls[piece.call]) call->entry(call + 1, piece.begin, piece.end);
    }
}

// `starts` has groups + 2 entries. Counting two places up leaves each start in place at the end.
extern "C" void counting_sort(const int* keys, i64 count, i64 groups, int* order, int* starts) {
    for (i64 k = 0; k < groups + 2; ++k) starts[k] = 0;
    for (i64 k = 0; k < count; ++k) ++starts[keys[k] + 2];
    for (i64 k = 2; k < groups + 2; ++k) starts[k] += starts[k - 1];
    for (i64 k = 0; k < count; ++k) order[starts[keys[k] + 1]++] = int(k);
}
