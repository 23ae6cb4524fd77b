// contacts/forces.h for manifolds: each is one contact, at the centre of its load.
#include "contacts/manifolds/loads.h"

constexpr int WORDS_OF_SHIFT = TURNED_SHIFT_WORDS;

// Of the first point in use.
INLINE Vec<real> normal_of(int row, In<real> geometry) {
    for (int first = 0; first < POINTS * POINT_FIELDS; first += POINT_FIELDS)
        if (geometry[tiled<ROW_FIELDS>(row, first + NORMAL_MASS)] != 0)
            return read_row_vec<real, ROW_FIELDS>(geometry, row, first + POINT_NORMAL);
    return {};
}

INLINE Resultant load_of(int row, In<real> geometry, In<real> impulse) { return resultant(row, geometry, impulse); }

#include "contacts/forces.h"
