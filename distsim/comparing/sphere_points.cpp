// The rows of spheres, for assembly into matrices.
#include "contacts/rows.h"
#include "comparing/points.h"

KERNEL describe(int entry, In<int> rows, In<int> ends, In<real> geometry, In<real> impulse, double step,
                double recovery, Out<int> slots, Out<double> points) {
    int row = rows[entry];
    i64 at = i64(entry) * OUT_WORDS;
    auto field = [&](bool used, int which) { return used ? double(geometry[tiled<GEOMETRY_FIELDS>(row, which)]) : 0.0; };
    Vec<double> normal = read_row_vec<double, GEOMETRY_FIELDS>(geometry, row, NORMAL);
    double rebound = WITH_RESTITUTION ? field(true, RESTITUTION) * impulse[tiled<IMPULSE_FIELDS>(row, IMPACT)] : 0;
    write_ends(entry, row, ends, slots);
    points[at + OUT_USED] = 1;
    write_vec(points, at + OUT_NORMAL, normal);
    write_vec(points, at + OUT_ARM_A, normal), write_vec(points, at + OUT_ARM_B, normal * -1.0);
    write_vec(points, at + OUT_GUESS, read_row_vec<double, IMPULSE_FIELDS>(impulse, row, 0));
    write_normal_law(points, at, field(true, GAP), field(WITH_COMPLIANCE, SAG), field(WITH_COMPLIANCE, SOFTNESS), rebound, step, recovery);
    points[at + OUT_FRICTION] = field(true, FRICTION);
    points[at + OUT_ADHESION] = field(WITH_COHESION, ADHESION);
}
