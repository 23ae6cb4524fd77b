// A pair is a candidate for contact, from one rebuild to the next. A row is a pair that may touch in this
// step. Both lie in tiles, range by range (see Schedule). Row 0 is no row, and its impulse is zero.
// laws/laws.py declares a row's fields, and defines their offsets as macros.
#include "bodies/records.h"

constexpr int END_FIELDS = 2;  // The slots of the lower id, a, and of the other, b.
constexpr int HARD_MASS = WITH_COMPLIANCE ? MASS_IF_HARD : NORMAL_MASS;
constexpr float TOUCHING = 0.005f;  // Cohesion acts across gaps up to this share of the two inner radii.

// The force that parts a pair.
template <class T> INLINE T pull_off(T cohesion, T surface_energy, T reduced_radius) {
    return WITH_SURFACE_ENERGY ? cohesion + surface_energy * reduced_radius * real(3 * 3.14159265358979) : cohesion;
}

// Where the properties of two slots' materials begin in the table of laws.
INLINE int law_of(In<int> tag, i64 a, i64 b, int materials) {
    return (tag[a * TAG_WORDS + TAG_MATERIAL] * materials + tag[b * TAG_WORDS + TAG_MATERIAL]) * PROPERTIES;
}

// Gives a row its materials' properties, and the history that its pair had in the last step.
INLINE void begin_row(int row, In<real> laws, int law, In<real> carried, int old_row, Out<real> geometry, Out<real> impulse) {
    for (int word = 0; word < PROPERTIES; ++word) geometry[tiled<GEOMETRY_FIELDS>(row, FIRST_PROPERTY + word)] = laws[law + word];
    for (int field = 0; field < IMPULSE_FIELDS; ++field)
        impulse[tiled<IMPULSE_FIELDS>(row, field)] = carried[tiled<IMPULSE_FIELDS>(old_row, field)];
}

template <class T, int FIELDS, class Array> INLINE Vec<T> read_row_vec(const Array& array, int row, int field) {
    i64 at = tiled<FIELDS>(row, field);
    return {T(array[at]), T(array[at + TILE]), T(array[at + 2 * TILE])};
}

// Point k of one row, for kernels that take rows one at a time. Point 0 also gives the row's own fields.
struct RowPoint {
    In<real> geometry;
    int row, k;

    INLINE double operator[](int field) const { return geometry[tiled<GEOMETRY_FIELDS>(row, k * POINT_FIELDS + field)]; }
    INLINE Vec<double> vector(int field) const { return read_row_vec<double, GEOMETRY_FIELDS>(geometry, row, k * POINT_FIELDS + field); }
    INLINE bool used() const { return !WITH_MANIFOLDS || (*this)[NORMAL_MASS] != 0; }
    INLINE Vec<double> arm_a() const { return vector(WITH_MANIFOLDS ? ARM_A : NORMAL); }
    INLINE Vec<double> arm_b() const { return WITH_MANIFOLDS ? vector(ARM_B) : vector(NORMAL) * -1.0; }
    INLINE double sag() const { return WITH_COMPLIANCE ? (*this)[SAG] : 0; }
    INLINE Vec<double> push(In<real> impulse) const { return read_row_vec<double, IMPULSE_FIELDS>(impulse, row, PUSH + 3 * k); }
    INLINE Vec<double> struck() const { return WITH_RESTITUTION ? vector(STRUCK) : Vec<double>{}; }
};

// What a row's points give b together, impacts included. Places are from a's centre, in a's radii.
struct Resultant {
    Vec<double> push, moment;
    Vec<double> place, normal;  // Means, weighted by the size of each point's impulse.
    double size;
};

INLINE Resultant resultant(int row, In<real> geometry, In<real> impulse) {
    Resultant sum = {};
    for (int k = 0; k < POINTS; ++k) {
        RowPoint point = {geometry, row, k};
        Vec<double> push = point.push(impulse) + point.struck();
        double size = length(push);
        if (POINTS > 1 && size == 0) continue;  // A lone point needs no weight, and so no root or branch.
        Vec<double> arm = point.arm_a(), normal = point.vector(NORMAL);
        if (POINTS == 1) return {push, cross(arm, push), arm, normal, size};
        sum = {sum.push + push, sum.moment + cross(arm, push), sum.place + arm * size, sum.normal + normal * size, sum.size + size};
    }
    if (sum.size > 0) sum.place = sum.place * (1 / sum.size), sum.normal = sum.normal * (1 / larger(length(sum.normal), 1e-300));
    return sum;
}
