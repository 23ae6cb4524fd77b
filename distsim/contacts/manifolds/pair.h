// One row's view of its two bodies. `records` are motions or shifts.
#include "contacts/manifolds/rows.h"

struct RigidEnd {
    Lanes words[MOTION_WORDS], inertia[INERTIA_WORDS];

    INLINE Vec<Lanes> angular() const { return vec_of(words + SPIN); }  // Times the radius.
    INLINE Lanes mobility() const { return inertia[INERTIA_MOBILITY]; }
    INLINE Lanes radius() const { return inertia[INERTIA_RADIUS]; }

    // An `arm` is in radii, and a `moment` is an angular impulse over the radius.
    INLINE Vec<Lanes> at(Vec<Lanes> arm) const { return vec_of(words) + cross(angular(), arm); }
    INLINE Vec<Lanes> response(Vec<Lanes> impulse, Vec<Lanes> arm) const {
        return impulse * mobility() + cross(symmetric_times(inertia, cross(arm, impulse)), arm);
    }
    INLINE void twist(Vec<Lanes> moment) { add_to(words + SPIN, symmetric_times(inertia, moment)); }
    INLINE void push(Vec<Lanes> impulse, Vec<Lanes> arm) { add_to(words, impulse * mobility()), twist(cross(arm, impulse)); }
};

// The fields of a row, or of one of its points.
struct Fields {
    In<real> geometry;
    int row, first;

    INLINE Lanes operator[](int which) const { return load(geometry, tiled<ROW_FIELDS>(row, first + which)); }
    INLINE Vec<Lanes> vector(int which) const { return load_vec<ROW_FIELDS>(geometry, row, first + which); }
    INLINE Fields point(int k) const { return {geometry, row, k * POINT_FIELDS}; }
    // In any lane. The others take no impulse, so no result depends on which rows share a vector.
    INLINE bool in_use() const { return lane_bits((*this)[NORMAL_MASS] > Lanes{}); }
};

struct RigidPair {
    RigidEnd a, b;

    INLINE RigidPair(int row, In<int> ends, In<real> inertia, In<real> records) {
        i64 first = tiled<END_FIELDS>(row, 0), second = first + TILE;
        gather(records, ends, first, a.words), gather(records, ends, second, b.words);
        gather(inertia, ends, first, a.inertia), gather(inertia, ends, second, b.inertia);
    }
    INLINE void write(int row, In<int> ends, Out<real> records) {
        scatter(records, ends, tiled<END_FIELDS>(row, 0), a.words), scatter(records, ends, tiled<END_FIELDS>(row, 1), b.words);
    }

    // Of b against a, and impulses are on b.
    INLINE Vec<Lanes> velocity(Fields point) const { return b.at(point.vector(ARM_B)) - a.at(point.vector(ARM_A)); }
    INLINE void push(Fields point, Vec<Lanes> impulse) {
        a.push(impulse * every_lane(-1), point.vector(ARM_A)), b.push(impulse, point.vector(ARM_B));
    }
    INLINE Vec<Lanes> rolling(Fields row) const { return b.angular() * row[ROW_CURVATURE + 1] - a.angular() * row[ROW_CURVATURE]; }
    INLINE void twist(Fields row, Vec<Lanes> impulse) { a.twist(impulse * -row[ROW_CURVATURE]), b.twist(impulse * row[ROW_CURVATURE + 1]); }
};

INLINE Lanes inverse_or_zero(Lanes x) { return x > Lanes{} ? 1 / x : Lanes{}; }
