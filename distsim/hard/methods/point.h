// The laws at one point of contact, with a step of any length.
#include "hard/impulses.h"

// The numbers of a problem and of its present sweep. They live on the device, so that programs last.
// UNDAMPED is the step over the step plus the damping time.
enum { PER_STEP, GAIN, RECOVERY_SPEED, UNDAMPED, MEAN_DIAGONAL, OMEGA, SMOOTHING };

// A law that no material uses leaves its fields zero.
struct Point {
    Vec<Lanes> normal;
    Lanes normal_mobility, tangent_mobility, friction, gap;
    Lanes sag, softness, adhesion;
    Lanes restitution, most_rebound;  // The latter is the cap on the impulse, for each m/s that it turns back.

    // The normal speed that the gap allows. An overlap asks for no more than the recovery speed.
    INLINE Lanes bias(In<real> terms) const {
        LaneMask touching = (gap < sag) | (adhesion > Lanes{});
        Lanes rate = every_lane(terms[PER_STEP]) * (touching ? every_lane(terms[UNDAMPED]) : every_lane(1));
        return larger(gap * rate, every_lane(-terms[RECOVERY_SPEED])) - sag * rate;
    }
    // A bond forms across a small gap, and pulls it shut with half its cohesion at most. Stiff bonds that
    // insisted on more would fight each other, so a hard one just keeps its length.
    INLINE Lanes bond_bias(In<real> terms) const {
        Lanes most = larger(give(terms) * adhesion / 2, sag * -(terms[PER_STEP] * terms[UNDAMPED]));
        return softness > Lanes{} ? smaller(bias(terms), most) : Lanes{};
    }
    INLINE Lanes give(In<real> terms) const { return softness * terms[UNDAMPED]; }
    INLINE Lanes diagonal(Lanes own, In<real> terms) const {
        return (terms[MEAN_DIAGONAL] != 0 ? (normal_mobility + 2 * tangent_mobility) * real(1.0 / 3) : own) * terms[GAIN];
    }
    INLINE Lanes normal_diagonal(In<real> terms) const { return diagonal(normal_mobility, terms) + give(terms); }
    INLINE Lanes tangent_diagonal(In<real> terms) const { return diagonal(tangent_mobility, terms); }

    INLINE Vec<Lanes> over_diagonal(Vec<Lanes> v, bool undo, In<real> terms) const {
        Lanes part = dot(v, normal), along = normal_diagonal(terms), across = tangent_diagonal(terms);
        if (!undo) along = 1 / along, across = 1 / across;
        return normal * (part * along) + (v - normal * part) * across;
    }

    // Where `x` goes against the velocity `u`, which includes the bias and the softness.
    INLINE Impulse project(Vec<Lanes> x, Vec<Lanes> u, Lanes impact, real reach, In<real> terms) const {
        Lanes zero = {}, pressure = dot(x, normal), speed = dot(u, normal);
        Lanes along = normal_diagonal(terms), across = tangent_diagonal(terms), wanted = pressure - speed * reach / along;
        if (WITH_RESTITUTION) {
            Lanes rebound = restitution * impact, parting = speed - bias(terms) - give(terms) * pressure;
            Lanes needed = smaller(pressure + (rebound - parting) * reach / normal_mobility, (impact + rebound) * most_rebound);
            wanted = impact > zero ? larger(wanted, needed) : wanted;
        }
        wanted += adhesion;
        Vec<Lanes> stopping = x - u * (reach / across);
        stopping = stopping - normal * dot(stopping, normal);
        InCone<Lanes> next = project_on_cone(wanted, stopping, length(stopping), friction, RELAXED_FRICTION, along, across);
        return {normal * (next.load - adhesion) + next.tangential, next.load};
    }
};

INLINE Point point_of(const Pair& pair, int k) {
    Fields at = pair.fields.point(k);
    Point point = {at.vector(NORMAL), pair.normal_mobility(k), pair.tangent_mobility(k), pair.fields[FRICTION], at[GAP]};
    if (WITH_COMPLIANCE) point.sag = at[SAG], point.softness = at[SOFTNESS];
    if (WITH_COHESION) point.adhesion = at[ADHESION];
    if (WITH_RESTITUTION) point.restitution = pair.fields[RESTITUTION], point.most_rebound = (WITH_MANIFOLDS ? 4 : 2) * at[WHOLE_MASS];
    return point;
}
