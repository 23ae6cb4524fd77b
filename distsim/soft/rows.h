// The writing of one row's geometry, for spheres and clumps alike.
#include "bodies/plane.h"
#include "contacts/rows.h"
#include "soft/records.h"

// How many spheres of the radius `other` can touch one.
INLINE real most_neighbours(real radius, real other) { return 3 * (1 + radius / other) * (1 + radius / other); }

struct RowWriter {
    Out<real> geometry;
    int row;

    INLINE void set(int field, double value) const { geometry[tiled<GEOMETRY_FIELDS>(row, field)] = real(value); }
    INLINE void set(int field, Vec<double> v) const { set(field, v.x), set(field + 1, v.y), set(field + 2, v.z); }

    // Of two spheres, with `apart` from a's centre to b's. Returns the normal.
    INLINE Vec<double> face(Vec<double> apart, double distance, double radius_a, double radius_b) const {
        double bend = 1 / (distance > 0 ? distance : radius_a);
        Vec<double> normal = distance > 0 ? apart * bend : WITH_PLANE == 3 ? Vec<double>{1, 0, 0} : Vec<double>{0, 0, 1};
        set(NORMAL, normal), set(GAP, distance - radius_a - radius_b);
        set(BEND, bend), set(PER_RADIUS, 1 / real(radius_a) + 1 / real(radius_b));
        return normal;
    }
    // soft/walls.cpp adds its normal and gap.
    INLINE void face_wall(double radius) const { set(NORMAL, Vec<double>{}), set(GAP, radius), set(BEND, -1.0), set(PER_RADIUS, 1 / real(radius)); }
};

INLINE Vec<double> centre_of(In<real> site, i64 slot) {
    return read_vec<double>(site, slot * SITE_WORDS) + read_vec<double>(site, slot * SITE_WORDS + FINE);
}
