// Mechanisms of the same structure are solved PACK at a time, one in each lane of a vector. No lane's result
// depends on the others, or on PACK.
#ifndef PACK
#define PACK 1
#endif

#if PACK == 1
using Pack = double;
#else
typedef double Pack __attribute__((vector_size(8 * PACK)));
#endif
using PackMask = decltype(Pack{} < Pack{});
using V = Vec<Pack>;

INLINE Pack uniform(double x) { return x - Pack{}; }

#if PACK == 1
template <class Array> INLINE decltype(auto) pack_at(const Array& array, int index) { return array[index]; }
INLINE double of_lane(Pack x, int) { return x; }
INLINE bool in_any(PackMask mask) { return mask; }
template <class Function> INLINE Pack by_lane(Function value) { return value(0); }
#else
INLINE Pack& pack_at(In<double> array, int index) { return ((Pack*)array)[index]; }
INLINE double of_lane(Pack x, int lane) { return x[lane]; }
INLINE bool in_any(PackMask mask) {
    i64 seen = 0;
    for (int lane = 0; lane < PACK; ++lane) seen |= mask[lane];
    return seen;
}
template <class Function> INLINE Pack by_lane(Function value) {
    Pack result;
    for (int lane = 0; lane < PACK; ++lane) result[lane] = value(lane);
    return result;
}

// Templates, since a Pack may be the same type as Lanes, which has its own.
template <int = 0> INLINE Pack square_root(Pack x) { return by_lane([&](int lane) { return square_root(x[lane]); }); }
template <int = 0> INLINE Pack round_down(Pack x) { return by_lane([&](int lane) { return round_down(x[lane]); }); }
INLINE Pack length(V v) { return square_root(dot(v, v)); }
#endif

INLINE V choose(PackMask mask, V yes, V no) { return {mask ? yes.x : no.x, mask ? yes.y : no.y, mask ? yes.z : no.z}; }
INLINE V zero_vec() { return {Pack{}, Pack{}, Pack{}}; }
INLINE V unit_axis(int k) { return {uniform(k == 0), uniform(k == 1), uniform(k == 2)}; }
INLINE V vec_at(In<double> array, int at) { return {pack_at(array, at), pack_at(array, at + 1), pack_at(array, at + 2)}; }
INLINE void set_vec(Out<double> array, int at, V v) { pack_at(array, at) = v.x, pack_at(array, at + 1) = v.y, pack_at(array, at + 2) = v.z; }
