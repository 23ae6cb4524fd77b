#include "hard/impulses.h"

// A point that took load while approaching has closed its gap, and rebounds in the next step. So do the
// other points that it stopped, since a face's load may rest on any of them.
ROW_KERNEL mark_rebounds(int row, int range, In<real> geometry, real slowest, real step, Out<real> impulse) {
    Fields fields = {geometry, row, 0};
    Lanes zero = {}, pressure = zero, due = zero;
    for (int k = 0; k < POINTS; ++k) {
        if (!in_use(fields.point(k))) continue;
        pressure += dot(load_vec<IMPULSE_FIELDS>(impulse, row, PUSH + 3 * k), fields.point(k).vector(NORMAL));
        due += impact_at(impulse, row, k);
    }
    LaneMask struck = (pressure > zero) & (due == zero) & (fields[RESTITUTION] > zero);
    Lanes first_gap = every_lane(real(HUGE_VALUE));
    for (int pass = 0; pass < 2; ++pass)
        for (int k = 0; k < POINTS; ++k) {
            Fields point = fields.point(k);
            if (!in_use(point)) continue;
            Lanes approach = point[APPROACH];
            LaneMask loaded = dot(load_vec<IMPULSE_FIELDS>(impulse, row, PUSH + 3 * k), point.vector(NORMAL)) > zero;
            if (!pass) first_gap = loaded ? smaller(first_gap, point[GAP]) : first_gap;
            LaneMask level = (point[NORMAL_MASS] > zero) & (point[GAP] < first_gap + approach * (step * real(1e-3)));
            if (pass) store(impulse, tiled<IMPULSE_FIELDS>(row, IMPACT + k), struck & (loaded | level) & (approach > every_lane(slowest)) ? approach : zero);
        }
}
