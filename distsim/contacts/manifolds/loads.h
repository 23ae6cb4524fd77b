#include "contacts/manifolds/rows.h"

// What a row's points give b together. Places are from a's centre, in a's radii.
struct Resultant {
    Vec<double> push, moment;
    Vec<double> place, normal;  // Means, weighted by the size of each point's impulse.
    double size;
};

INLINE Resultant resultant(int row, In<real> geometry, In<real> impulse) {
    Resultant sum = {};
    for (int k = 0; k < POINTS; ++k) {
        Vec<double> push = read_row_vec<double, IMPULSE_FIELDS>(impulse, row, 3 * k);
        double size = length(push);
        if (size == 0) continue;
        Vec<double> arm = read_row_vec<double, ROW_FIELDS>(geometry, row, k * POINT_FIELDS + ARM_A);
        Vec<double> normal = read_row_vec<double, ROW_FIELDS>(geometry, row, k * POINT_FIELDS + POINT_NORMAL);
        sum = {sum.push + push, sum.moment + cross(arm, push), sum.place + arm * size, sum.normal + normal * size, sum.size + size};
    }
    if (sum.size > 0) sum.place = sum.place * (1 / sum.size), sum.normal = sum.normal * (1 / larger(length(sum.normal), 1e-300));
    return sum;
}
