// Checks a kernel's arguments, packs them into words and runs it. In Python that took a tenth of a small bed's step.
// It needs no headers: the caller supplies functions of Python's stable ABI, and the fields below are NumPy's.

typedef long long i64;
struct Object;

struct Python {
    i64 (*length)(Object* tuple);
    Object* (*item)(Object* tuple, i64 index);
    int (*compare)(Object*, Object*, int operation);
    double (*as_double)(Object*);
    i64 (*as_bits)(Object*);
    Object* (*bytes)(const char*, i64 size);
    const char* (*text)(Object* bytes);
    Object* (*error)();
    void* (*release_lock)();
    void (*take_lock)(void*);
    Object* array_type;
    i64 header;  // The size of an object's header, whose last word is its type.
    void (*run)(void* pool, const i64* words);
};
extern "C" {
Python distsim_python;  // cpu.py fills it in.
}
static const Python& python = distsim_python;

struct ArrayFields {
    char* data;
    int dimensions;
    const i64 *shape, *strides;
    Object *base, *dtype;
    int flags;
};
constexpr int C_CONTIGUOUS = 1, WRITEABLE = 0x400, EQUAL = 2, ONE_ARGUMENT = 8, MOST_WORDS = 128;

enum Kind : i64 { INTEGER, FRACTION, INPUT, OUTPUT, LIST };
struct Parameter {
    Kind kind;
    Object* dtype;
    i64 size;  // 0 for any.
};

// The bytes that each function below is bound to.
struct Kernel {
    void* pool;
    i64 entry, grain, count;
    Parameter parameters[];
};

// Returns the number of words, which is 0 if the arguments are not as declared.
static i64 fill(const Kernel& kernel, Object* arguments, i64* words) {
    if (python.length(arguments) != kernel.count) return 0;
    i64 used = 2;
    for (int k = 0; k < kernel.count; ++k) {
        Parameter wanted = kernel.parameters[k];
        Object* given = python.item(arguments, k);
        if (wanted.kind == INTEGER) {
            words[used++] = python.as_bits(given);
        } else if (wanted.kind == FRACTION) {
            double value = python.as_double(given);
            __builtin_memcpy(&words[used++], &value, 8);
        } else {
            const char* body = reinterpret_cast<const char*>(given) + python.header;
            if (reinterpret_cast<Object* const*>(body)[-1] != python.array_type) return 0;
            const ArrayFields& array = *reinterpret_cast<const ArrayFields*>(body);
            i64 size = 1;
            for (int axis = 0; axis < array.dimensions; ++axis) size *= array.shape[axis];
            int flags = wanted.kind == INPUT ? C_CONTIGUOUS : C_CONTIGUOUS | WRITEABLE;
            bool fits = (array.flags & flags) == flags && (!wanted.size || size == wanted.size);
            if (!fits || python.compare(array.dtype, wanted.dtype, EQUAL) != 1) return 0;
            words[used++] = i64(array.data);
            if (wanted.kind == LIST) words[used++] = size;
        }
    }
    words[0] = kernel.entry, words[1] = words[2], words[2] = kernel.grain;  // As in cpu_runtime.cpp's Call.
    return used;
}

// It returns no bytes for wrong arguments. A bad number raises Python's own error.
template <bool RUNS> static Object* pack(Object* described, Object* arguments) {
    const Kernel& kernel = *reinterpret_cast<const Kernel*>(python.text(described));
    i64 words[MOST_WORDS], used = fill(kernel, arguments, words);
    if (python.error()) return nullptr;
    if (RUNS && used) {
        void* thread = python.release_lock();
        python.run(kernel.pool, words);
        python.take_lock(thread);
    }
    return python.bytes(reinterpret_cast<const char*>(words), 8 * used);
}

// As PyMethodDef. Python calls such a function in a quarter of the time that ctypes takes.
struct Method {
    const char* name;
    Object* (*function)(Object* self, Object* argument);
    int flags;
    const char* doc;
};
extern "C" {
Method packing = {"pack", pack<false>, ONE_ARGUMENT}, launching = {"launch", pack<true>, ONE_ARGUMENT};
}
