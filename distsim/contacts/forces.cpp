// forces.h for spheres.
#include "bodies/records.h"
#include "contacts/rows.h"

constexpr int WORDS_OF_SHIFT = SHIFT_WORDS;

struct Load {
    Vec<double> push, place, normal;  // The place is from a's centre, in a's radii.
    double size;
};

INLINE Vec<real> normal_of(int row, In<real> geometry) { return read_row_vec<real, GEOMETRY_FIELDS>(geometry, row, NORMAL); }

INLINE Load load_of(int row, In<real> geometry, In<real> impulse) {
    Vec<double> push = read_row_vec<double, IMPULSE_FIELDS>(impulse, row, 0);
    Vec<double> normal = read_row_vec<double, GEOMETRY_FIELDS>(geometry, row, NORMAL);
    return {push, normal, normal, magnitude(push.x) + magnitude(push.y) + magnitude(push.z)};
}

#include "contacts/forces.h"
