// A point of contact as assembly.py takes it. Arms are in their body's radii, and the guess acts on b.
#include "contacts/rows.h"

enum { OUT_USED, OUT_NORMAL, OUT_ARM_A = 4, OUT_ARM_B = 7, OUT_GUESS = 10, OUT_BIAS = 13 };
enum { OUT_FRICTION = 14, OUT_SOFTNESS, OUT_ADHESION, OUT_WORDS };

KERNEL describe(int entry, In<int> rows, In<int> ends, In<real> geometry, In<real> impulse, double step,
                double recovery, Out<int> slots, Out<double> points) {
    int row = rows[entry];
    RowPoint whole = {geometry, row, 0};
    for (int end = 0; end < END_FIELDS; ++end) slots[2 * i64(entry) + end] = ends[tiled<END_FIELDS>(row, end)];
    for (int k = 0; k < POINTS; ++k) {
        RowPoint point = {geometry, row, k};
        i64 at = (i64(entry) * POINTS + k) * OUT_WORDS;
        points[at + OUT_USED] = point.used();
        write_vec(points, at + OUT_NORMAL, point.vector(NORMAL)), write_vec(points, at + OUT_GUESS, point.push(impulse));
        write_vec(points, at + OUT_ARM_A, point.arm_a()), write_vec(points, at + OUT_ARM_B, point.arm_b());
        // The bias is added to the normal velocity: the gap that may close.
        points[at + OUT_BIAS] = larger(point[GAP] / step, -recovery) + (point[LEEWAY] - point.sag()) / step;
        points[at + OUT_SOFTNESS] = WITH_COMPLIANCE ? point[SOFTNESS] : 0;
        points[at + OUT_FRICTION] = whole[FRICTION];
        points[at + OUT_ADHESION] = WITH_COHESION ? point[ADHESION] : 0;
    }
}
