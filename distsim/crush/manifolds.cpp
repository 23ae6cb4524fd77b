// pressed.h for rows of several points.
#include "crush/arms.h"
#include "contacts/manifolds/rows.h"

INLINE Arms arms_of(int row, int point, In<real> geometry) {
    int first = point * POINT_FIELDS;
    if (geometry[tiled<ROW_FIELDS>(row, first + NORMAL_MASS)] == 0) return {};
    auto vector = [&](int field) { return read_row_vec<double, ROW_FIELDS>(geometry, row, first + field); };
    double sag = WITH_COMPLIANCE ? geometry[tiled<ROW_FIELDS>(row, first + POINT_SAG)] : 0;
    return {vector(ARM_A), vector(ARM_B), vector(POINT_NORMAL), geometry[tiled<ROW_FIELDS>(row, first + POINT_GAP)] - sag, true};
}

#include "crush/pressed.h"
