// Orientations and inertia.

template <class T> struct Quaternion {  // Of unit length.
    T w;
    Vec<T> v;

    INLINE Vec<T> apply(Vec<T> x) const {
        Vec<T> once = cross(v, x), twice = once + once;
        return x + twice * w + cross(v, twice);
    }
    INLINE Quaternion inverse() const { return {w, {-v.x, -v.y, -v.z}}; }
    INLINE Quaternion normalised() const {
        T scale = 1 / square_root(w * w + dot(v, v));
        return {w * scale, v * scale};
    }
    INLINE Quaternion operator*(Quaternion b) const { return {w * b.w - dot(v, b.v), b.v * w + v * b.w + cross(v, b.v)}; }
};
using Turn = Quaternion<double>;

template <class Array> INLINE Turn read_turn(const Array& array, i64 at) { return {array[at], read_vec<double>(array, at + 1)}; }
INLINE void write_turn(Out<double> array, i64 at, Turn q) { array[at] = q.w, write_vec(array, at + 1, q.v); }

// tan(angle / 2) / angle, to 1e-9 up to half a radian. Library functions would differ between devices.
template <class T> INLINE T half_tangent(T squared) {
    return 0.5 + squared * (1. / 24 + squared * (1. / 240 + squared * (17. / 40320 + squared * (31. / 725760))));
}
template <class T> INLINE Quaternion<T> turn_by(Vec<T> angle) {
    return Quaternion<T>{1 - T{}, angle * half_tangent(dot(angle, angle))}.normalised();
}

// A symmetric matrix is six words: xx, yy, zz, xy, xz, yz.
template <class T> INLINE Vec<T> symmetric_times(const T* m, Vec<T> v) {
    return {m[0] * v.x + m[3] * v.y + m[4] * v.z, m[3] * v.x + m[1] * v.y + m[5] * v.z, m[4] * v.x + m[5] * v.y + m[2] * v.z};
}

struct Spinning {
    Turn orientation;
    Vec<double> spin;  // rad/s, in world axes
};

struct Matrix {
    Vec<double> x, y, z;  // Columns.

    INLINE Vec<double> operator*(Vec<double> v) const { return x * v.x + y * v.y + z * v.z; }
    INLINE Vec<double> solve(Vec<double> v) const {
        return Vec<double>{dot(v, cross(y, z)), dot(v, cross(z, x)), dot(v, cross(x, y))} * (1 / dot(x, cross(y, z)));
    }
};
INLINE Matrix read_matrix(In<double> array, i64 index) {
    return {read_vec<double>(array, 9 * index), read_vec<double>(array, 9 * index + 3), read_vec<double>(array, 9 * index + 6)};
}

// The spin, scaled to the energy that it had in the orientation `before`.
INLINE Vec<double> spin_after_turn(Spinning now, Turn before, const Matrix& inertia) {
    Vec<double> old = before.inverse().apply(now.spin), own = now.orientation.inverse().apply(now.spin);
    double energy = dot(own, inertia * own);
    return energy > 0 ? now.spin * square_root(dot(old, inertia * old) / energy) : now.spin;
}

// The mean spin, in body axes, of the midpoint rule: I w + h w x I w = momentum. By Newton's method.
INLINE Vec<double> mean_spin(const Matrix& inertia, Vec<double> momentum, Vec<double> w, double h) {
    for (int round = 0; round < 8; ++round) {
        Vec<double> held = inertia * w, miss = held + cross(w, held) * h - momentum;
        if (dot(miss, miss) <= 1e-24 * dot(momentum, momentum)) break;
        Matrix slope = {inertia.x + (cross(w, inertia.x) + Vec<double>{0, -held.z, held.y}) * h,
                        inertia.y + (cross(w, inertia.y) + Vec<double>{held.z, 0, -held.x}) * h,
                        inertia.z + (cross(w, inertia.z) + Vec<double>{-held.y, held.x, 0}) * h};
        w = w - slope.solve(miss);
    }
    return w;
}

// Torque-free rotation for a step, with the inertia in body axes and any unit. It keeps both the angular
// momentum and the energy.
INLINE Spinning spin_freely(Spinning from, const Matrix& inertia, double step) {
    double angle = length(from.spin) * step;
    if (angle == 0) return from;
    int parts = 1 + int(smaller(2 * angle, 255.0));
    double h = step / parts * half_tangent(smaller(angle * angle / (parts * parts), 0.25));
    Turn q = from.orientation;
    Vec<double> w = q.inverse().apply(from.spin), momentum = inertia * w;
    for (int part = 0; part < parts; ++part) {
        Turn turn = Turn{1, mean_spin(inertia, momentum, w, h) * h}.normalised();
        q = q * turn, momentum = turn.inverse().apply(momentum), w = inertia.solve(momentum);
    }
    q = q.normalised();
    return {q, q.apply(w)};
}

// Rotation for a step about an axis that is held.
INLINE Spinning spin_steadily(Spinning from, double step) {
    Vec<double> angle = from.spin * step;
    if (double squared = dot(angle, angle); squared < 0.25)  // One root, not three: most spheres come here in every step.
        return {(Turn{1, angle * half_tangent(squared)} * from.orientation).normalised(), from.spin};
    int parts = 1 + int(smaller(2 * length(from.spin) * step, 255.0));
    Turn turn = turn_by(from.spin * (step / parts)), q = from.orientation;
    for (int part = 0; part < parts; ++part) q = turn * q;
    return {q.normalised(), from.spin};
}
