// A pair is a candidate for contact, from one rebuild to the next. A row is a pair that may touch in this
// step. Both lie in tiles, range by range (see Schedule). Row 0 is no row, and its impulse is zero.
// A law that no material uses has no fields; laws.py counts them likewise.

constexpr int END_FIELDS = 2;  // The slots of the lower id, a, and of the other, b.

constexpr int NORMAL = 0;  // From a to b.
constexpr int GAP = 3;     // m. With compliance, what is left after the sag.
constexpr int FRICTION = 4;
constexpr int RESTITUTION = 5, APPROACH = 6;              // The speed before this step's gravity.
constexpr int FREE_MASS = 7;                              // The pair's reduced mass, with no wide body split.
constexpr int ADHESION = 5 + 3 * WITH_RESTITUTION;        // The most tension, as an impulse.
constexpr int SAG = ADHESION + WITH_COHESION;             // m: the overlap that the last force explains.
constexpr int SOFTNESS = SAG + 1;                         // The compliance, as a mobility.
constexpr int CURVATURE = SAG + 2 * WITH_COMPLIANCE;      // Reduced radius over a's, then over b's.
constexpr int ROLLING_FRICTION = CURVATURE + 2, SPINNING_FRICTION = CURVATURE + 3;
constexpr int GEOMETRY_FIELDS = CURVATURE + 4 * WITH_ROLLING;

// Impulses are on b, in world axes: they need no tangent basis to carry over.
#ifndef POINTS
#define POINTS 1  // Of contact, in a row. contacts/manifolds/touch.h has more.
#endif
constexpr int TWIST = 3 * POINTS;                 // The angular impulse over the reduced radius.
constexpr int IMPACT = TWIST + 3 * WITH_ROLLING;  // The approach speed of an impact whose rebound is due.
constexpr int SLIP = IMPACT + POINTS * WITH_RESTITUTION;  // m/s, at the end of the last step. See stribeck.h.
constexpr int IMPULSE_FIELDS = SLIP + WITH_STRIBECK;

// The table of laws, for each two materials.
enum { LAW_FRICTION, LAW_RESTITUTION, LAW_ROLLING, LAW_SPINNING, LAW_COHESION, LAW_COMPLIANCE, LAW_WORDS };

template <class T, int FIELDS, class Array> INLINE Vec<T> read_row_vec(const Array& array, int row, int field) {
    i64 at = tiled<FIELDS>(row, field);
    return {T(array[at]), T(array[at + TILE]), T(array[at + 2 * TILE])};
}
