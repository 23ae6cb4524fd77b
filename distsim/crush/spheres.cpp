// pressed.h for spheres.
#include "bodies/records.h"
#include "contacts/rows.h"
#include "crush/arms.h"

INLINE Arms arms_of(int row, int point, In<real> geometry) {
    Vec<double> normal = read_row_vec<double, GEOMETRY_FIELDS>(geometry, row, NORMAL);
    double sag = WITH_COMPLIANCE ? geometry[tiled<GEOMETRY_FIELDS>(row, SAG)] : 0;
    return {normal, normal * -1.0, normal, geometry[tiled<GEOMETRY_FIELDS>(row, GAP)] - sag, true};
}

#include "crush/pressed.h"
