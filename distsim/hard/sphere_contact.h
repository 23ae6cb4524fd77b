// Hard contact between two spheres.
#include "hard/impulses.h"

// The normal impulse that would just close the gap within the step. An overlap is left to the position
// pass, because pushing it out here would pump energy into the bed.
template <class Spheres> INLINE Lanes closing_impulse(const Spheres& pair, Lanes applied, Lanes speed, real per_step) {
    Lanes gap = larger(pair.fields[GAP], Lanes{}) + pair.fields[LEEWAY];
    if (!WITH_COMPLIANCE) return applied - fused(gap, every_lane(per_step), speed) / pair.normal_mobility(0);
    Lanes softness = pair.fields[SOFTNESS];
    return applied - (speed + (gap - pair.fields[SAG]) * per_step + softness * applied) / (pair.normal_mobility(0) + softness);
}

// The impulses that would stop a contact, before friction and its inability to pull limit them.
struct Unlimited {
    Lanes load, shear;
    Vec<Lanes> stopping;  // Tangential, of the length `shear`.
};

template <class Spheres> INLINE Unlimited stop_contact(const Spheres& pair, Vec<Lanes> applied, real per_step) {
    Vec<Lanes> normal = pair.normal, velocity = pair.velocity(0);
    Lanes applied_normal = fused_dot(applied, normal), speed = fused_dot(velocity, normal);
    Lanes wanted = closing_impulse(pair, applied_normal, speed, per_step);
    if (WITH_COHESION) wanted += pair.fields[ADHESION];
    Lanes resistance = -1 / pair.tangent_mobility(0);
    Vec<Lanes> stopping = fused(normal, -fused(speed, resistance, applied_normal), fused(velocity, resistance, applied));
    return {wanted, square_root(fused_dot(stopping, stopping)), stopping};
}

template <class Spheres> INLINE Impulse limit_contact(const Spheres& pair, const Unlimited& wanted) {
    Lanes mobility = WITH_COMPLIANCE ? pair.normal_mobility(0) + pair.fields[SOFTNESS] : pair.normal_mobility(0);
    InCone<Lanes> next = project_on_cone(wanted.load, wanted.stopping, wanted.shear, pair.fields[FRICTION], RELAXED_FRICTION, mobility,
                                         pair.tangent_mobility(0));
    Lanes pressure = WITH_COHESION ? next.load - pair.fields[ADHESION] : next.load;
    return {fused(pair.normal, pressure, next.tangential), next.load};
}

// The exact solution for one contact, the others held. For spheres the normal and tangential rows do not
// couple, so Coulomb's law is two clamps.
template <class Spheres> INLINE Impulse solve_contact(const Spheres& pair, Vec<Lanes> applied, real per_step) {
    return limit_contact(pair, stop_contact(pair, applied, per_step));
}

INLINE Vec<Lanes> solve_rolling(const Pair& pair, Vec<Lanes> applied, Lanes load) {
    Vec<Lanes> stopping = applied - pair.rolling() * (1 / pair.rolling_mobility());
    return limit_twist(stopping, pair.normal, pair.fields[ROLLING_FRICTION] * load, pair.fields[SPINNING_FRICTION] * load);
}
