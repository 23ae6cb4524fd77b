// contacts/pair.h for two spheres.

struct SphereRow {
    Vec<Lanes> normal;
    Fields fields;

    INLINE void face(int row, In<real> geometry) { fields = {geometry, row, 0}, normal = fields.vector(NORMAL); }
    INLINE void turn_to(Vec<Lanes> facing) { normal = facing; }
};

struct Pair : SphereRow {
    Lanes a[MOTION_WORDS], b[MOTION_WORDS];

    INLINE Pair() {}
    INLINE Pair(int row, In<int> ends, In<real> geometry, In<real>, In<real> motion) {
        prefetch_pair<MOTION_WORDS>(row, ends, geometry, motion), read(row, ends, motion), face(row, geometry);
    }
    INLINE void read(int row, In<int> ends, In<real> motion) {
        gather(motion, ends, tiled<END_FIELDS>(row, 0), a), gather(motion, ends, tiled<END_FIELDS>(row, 1), b);
    }
    INLINE void write(In<int> ends, Out<real> motion) const {
        Lanes of_a[MOTION_WORDS], of_b[MOTION_WORDS];
        UNROLL for (int word = 0; word < MOTION_WORDS; ++word) of_a[word] = a[word], of_b[word] = b[word];
        scatter(motion, ends, tiled<END_FIELDS>(fields.row, 0), of_a), scatter(motion, ends, tiled<END_FIELDS>(fields.row, 1), of_b);
    }

    INLINE Lanes mobility(int end) const { return end ? b[MOBILITY] : a[MOBILITY]; }
    INLINE LaneMask used(int) const { return dot(normal, normal) > Lanes{}; }  // Padding has no normal.
    INLINE Vec<Lanes> drift() const { return vec_of(b) - vec_of(a); }
    INLINE Vec<Lanes> velocity(int) const {
        return vec_of(b) - vec_of(a) - fused_cross(vec_of(a + SPIN) + vec_of(b + SPIN), normal);
    }
    INLINE Lanes normal_mobility(int) const { return a[MOBILITY] + b[MOBILITY]; }
    INLINE Lanes tangent_mobility(int) const { return normal_mobility(0) + (a[SPIN_MOBILITY] + b[SPIN_MOBILITY]); }
    INLINE void push(int, Vec<Lanes> impulse) {
        Vec<Lanes> moment = fused_cross(impulse, normal);
        add_scaled(a, impulse, -a[MOBILITY]), add_scaled(a + SPIN, moment, a[SPIN_MOBILITY]);
        add_scaled(b, impulse, b[MOBILITY]), add_scaled(b + SPIN, moment, b[SPIN_MOBILITY]);
    }

    INLINE void take_pushes(const Pair& pushed) {
        UNROLL for (int word = 0; word < MOBILITY; ++word) a[word] = pushed.a[word], b[word] = pushed.b[word];
    }

    INLINE Vec<Lanes> rolling() const { return vec_of(b + SPIN) * fields[CURVATURE + 1] - vec_of(a + SPIN) * fields[CURVATURE]; }
    INLINE Lanes rolling_mobility() const {
        return a[SPIN_MOBILITY] * fields[CURVATURE] * fields[CURVATURE] + b[SPIN_MOBILITY] * fields[CURVATURE + 1] * fields[CURVATURE + 1];
    }
    INLINE void twist(Vec<Lanes> impulse) {
        add_scaled(a + SPIN, impulse, -(a[SPIN_MOBILITY] * fields[CURVATURE]));
        add_scaled(b + SPIN, impulse, b[SPIN_MOBILITY] * fields[CURVATURE + 1]);
    }
};

// The same at half the traffic, for one push and no rolling: all that sliding needs is sums over the two.
struct RelativePair : SphereRow {
    Lanes words[MOTION_WORDS];  // After `push`, the impulse and its moment.

    INLINE void read(int row, In<int> ends, In<real> motion) {
        gather_relative(motion, ends, tiled<END_FIELDS>(row, 0), tiled<END_FIELDS>(row, 1), words);
    }
    INLINE void write(In<int> ends, Out<real> motion) const {
        Lanes kicks[MOTION_WORDS] = {words[0], words[1], words[2], words[3], words[4], words[5]};
        scatter_kicks(motion, ends, tiled<END_FIELDS>(fields.row & -LANES, 0), tiled<END_FIELDS>(fields.row & -LANES, 1), kicks);
    }
    INLINE Vec<Lanes> drift() const { return vec_of(words); }
    INLINE Vec<Lanes> velocity(int) const { return vec_of(words) - fused_cross(vec_of(words + SPIN), normal); }
    INLINE Lanes normal_mobility(int) const { return words[MOBILITY]; }
    INLINE Lanes tangent_mobility(int) const { return words[MOBILITY] + words[SPIN_MOBILITY]; }
    INLINE void push(int, Vec<Lanes> impulse) { set_vec(words, impulse), set_vec(words + SPIN, fused_cross(impulse, normal)); }
    INLINE void take_pushes(const RelativePair& pushed) { set_vec(words, vec_of(pushed.words)), set_vec(words + SPIN, vec_of(pushed.words + SPIN)); }
};

// A GPU has nothing to transpose, and registers to spare.
#if WITH_ROLLING || defined(__CUDACC__)
using SweptPair = Pair;
#else
using SweptPair = RelativePair;
#endif
