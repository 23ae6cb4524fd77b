// sphere_points.cpp for rows of several points.
#include "contacts/manifolds/rows.h"
#include "comparing/points.h"

KERNEL describe(int entry, In<int> rows, In<int> ends, In<real> geometry, In<real> impulse, double step,
                double recovery, Out<int> slots, Out<double> points) {
    int row = rows[entry];
    auto field = [&](bool used, int which) { return used ? double(geometry[tiled<ROW_FIELDS>(row, which)]) : 0.0; };
    auto vector = [&](int which) { return read_row_vec<double, ROW_FIELDS>(geometry, row, which); };
    write_ends(entry, row, ends, slots);
    for (int k = 0; k < POINTS; ++k) {
        i64 at = (i64(entry) * POINTS + k) * OUT_WORDS;
        int point = k * POINT_FIELDS;
        double rebound = WITH_RESTITUTION ? field(true, ROW_RESTITUTION) * impulse[tiled<IMPULSE_FIELDS>(row, IMPACT + k)] : 0;
        points[at + OUT_USED] = field(true, point + NORMAL_MASS) > 0;
        write_vec(points, at + OUT_NORMAL, vector(point + POINT_NORMAL));
        write_vec(points, at + OUT_ARM_A, vector(point + ARM_A)), write_vec(points, at + OUT_ARM_B, vector(point + ARM_B));
        write_vec(points, at + OUT_GUESS, read_row_vec<double, IMPULSE_FIELDS>(impulse, row, 3 * k));
        write_normal_law(points, at, field(true, point + POINT_GAP), field(WITH_COMPLIANCE, point + POINT_SAG),
                         field(WITH_COMPLIANCE, point + POINT_SOFTNESS), rebound, step, recovery);
        points[at + OUT_FRICTION] = field(true, ROW_FRICTION);
        points[at + OUT_ADHESION] = field(WITH_COHESION, point + POINT_ADHESION);
    }
}
