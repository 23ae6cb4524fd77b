// Friction that falls from its static to its kinetic value as a contact slips faster.
#include "bodies/records.h"

// The table of curves, for each two materials.
enum { CURVE_KINETIC, CURVE_STATIC, CURVE_SPEED, CURVE_WORDS };

constexpr float STUCK = 1e-15f;  // m/s. A SLIP of zero is that of a contact that took no load.

INLINE Lanes slip_speed(Vec<Lanes> velocity, Vec<Lanes> normal) { return length(velocity - normal * dot(velocity, normal)); }

// exp(-x^2), to 1e-5. Library functions would differ between devices.
INLINE real bell(real x) {
    real t = smaller(x * x, real(40)) / 32, value = 1 / (1 + t * (1 + t / 2 * (1 + t / 3 * (1 + t / 4))));
    for (int k = 0; k < 5; ++k) value *= value;
    return value;
}

// The slip that the last step solved for counts, where there is one: the `present` velocities set a wall's
// coming step against a body's last, so a block that a shaken table carries would seem to slide.
template <int FIELDS>
INLINE void write_friction(int row, int field, Lanes present, In<int> ends, In<int> tag, In<real> curves, int materials,
                           int first_dummy, In<real> carried, Out<real> geometry) {
    Lanes known = load(carried, tiled<IMPULSE_FIELDS>(row, SLIP)), slip = known > Lanes{} ? known : present;
    for (int k = 0; k < LANES; ++k) {
        i64 a = ends[tiled<END_FIELDS>(row + k, 0)], b = ends[tiled<END_FIELDS>(row + k, 1)];
        if (a >= first_dummy) continue;
        int at = (tag[a * TAG_WORDS + TAG_MATERIAL] * materials + tag[b * TAG_WORDS + TAG_MATERIAL]) * CURVE_WORDS;
        real kinetic = curves[at + CURVE_KINETIC], excess = curves[at + CURVE_STATIC] - kinetic;
        geometry[tiled<FIELDS>(row + k, field)] = kinetic + excess * bell(lane(slip, k) / curves[at + CURVE_SPEED]);
    }
}
