// The records that row kernels gather, one of each for every slot (see slots.py).

// motion: velocity, spin times radius (m/s), 1 / mass, and radius^2 / inertia, in the model's mass unit.
// With the radius folded in, a contact needs no lever arms.
constexpr int MOTION_WORDS = 8, SPIN = 3, MOBILITY = 6, SPIN_MOBILITY = 7;

// site: the centre as a coarse and a fine part, whose differences keep float64's precision in float32.
constexpr int SITE_WORDS = 8, RADIUS = 3, FINE = 4, MARGIN = 7;
constexpr float SHAPE_MARGIN = 1e9f;  // Of a proxy that stands for a point of a shape, which is known to be near.

// shift: a displacement (m) and 1 / mass. With manifolds it is laid out as a motion: a displacement, and a
// small turn times the radius.
constexpr int SHIFT_WORDS = WITH_MANIFOLDS ? MOTION_WORDS : 4, SHIFT_MOBILITY = 3;

// acceleration (float64, of bodies only): the rates of change of a motion's six velocities, apart from contacts
// and joints. Kernels take a `stride` with it, which is 0 while one record, gravity's, serves every body.
constexpr int ACCELERATION_WORDS = 6;

// inertia, with manifolds, or of the wide bodies in a scene of few shapes:
// radius^2 times the inverse inertia tensor in world axes (see symmetric_times),
// 1 / mass, and the radius. A proxy has only its share of a wide body's mass.
constexpr int INERTIA_WORDS = 8, INERTIA_MOBILITY = 6, INERTIA_RADIUS = 7;

// envelope: the centre and radius of a sphere that the body stays in between rebuilds.
constexpr int ENVELOPE_WORDS = 4;

// tag: what a rebuild needs to know of a slot. A wall's surface has a negative id.
constexpr int TAG_WORDS = 4, TAG_ID = 0, TAG_LAYER = 1, TAG_MATERIAL = 2, TAG_WRAPS = 3;

// periodic_wraps: the periods taken off a body's position so far, as x + 1024 y + 1024^2 z, modulo 2^32.
constexpr int WRAP_BITS = 10;
constexpr int NO_LAYER = -2147483647;  // Of a wide body. Rank 0 owns it.

// A found pair is two slots in an i64. The top four bits of each are half of the periodic image through
// which the first meets the second.
constexpr int SLOT_BITS = 28, SLOT_MASK = (1 << SLOT_BITS) - 1;
INLINE i64 pair_entry(int first, int second, unsigned image) {
    return join_indices(first | image >> 4 << SLOT_BITS, second | image << SLOT_BITS);
}
INLINE int image_of(i64 entry) { return int(u64(entry) >> (32 + SLOT_BITS) << 4 | unsigned(entry) >> SLOT_BITS); }

INLINE void write_site(Out<real> site, i64 slot, Vec<double> centre, double radius, real margin) {
    Vec<real> coarse = {rounded<real>(centre.x), rounded<real>(centre.y), rounded<real>(centre.z)};
    Vec<real> fine = {real(centre.x - coarse.x), real(centre.y - coarse.y), real(centre.z - coarse.z)};
    write_vec(site, slot * SITE_WORDS, coarse);
    write_vec(site, slot * SITE_WORDS + FINE, fine);
    site[slot * SITE_WORDS + RADIUS] = real(radius);
    site[slot * SITE_WORDS + MARGIN] = margin;
}

INLINE Vec<Lanes> vec_of(const Lanes* words) { return {words[0], words[1], words[2]}; }
INLINE void set_vec(Lanes* words, Vec<Lanes> v) { words[0] = v.x, words[1] = v.y, words[2] = v.z; }
INLINE void add_scaled(Lanes* words, Vec<Lanes> v, Lanes scale) { set_vec(words, fused(v, scale, vec_of(words))); }
INLINE void add_to(Lanes* words, Vec<Lanes> v) { words[0] += v.x, words[1] += v.y, words[2] += v.z; }
