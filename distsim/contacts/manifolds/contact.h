// The laws of contacts/contact.h at a point where the normal and the tangent couple.
#include "contacts/manifolds/pair.h"

struct Impulse {
    Vec<Lanes> total;
    Lanes load;  // What friction is proportional to: the normal part plus the adhesion.
};

INLINE Vec<Lanes> limit_length(Vec<Lanes> v, Lanes size, Lanes limit) { return v * (size > limit ? limit / size : every_lane(1)); }

INLINE Lanes normal_impulse(Fields row, Fields point, Lanes applied, Lanes speed, Lanes impact, real per_step) {
    Lanes zero = {}, room = larger(point[POINT_GAP], zero), error = speed + room * per_step;
    if (WITH_COMPLIANCE) error += point[POINT_SOFTNESS] * applied - point[POINT_SAG] * per_step;
    Lanes wanted = applied - error * point[NORMAL_MASS];
    if (!WITH_RESTITUTION) return wanted;
    Lanes rebound = row[ROW_RESTITUTION] * impact;
    Lanes needed = smaller(applied + (rebound - speed) * point[HARD_MASS], 4 * (impact + rebound) * point[WHOLE_MASS]);
    return impact > zero ? larger(wanted, needed) : wanted;
}

// The normal first, then friction against the sliding that is left.
INLINE Impulse solve_point(Fields row, Fields point, Vec<Lanes> velocity, Vec<Lanes> applied, Lanes impact, real per_step) {
    Vec<Lanes> normal = point.vector(POINT_NORMAL);
    Lanes zero = {}, applied_normal = dot(applied, normal), friction = row[ROW_FRICTION];
    Lanes adhesion = WITH_COHESION ? point[POINT_ADHESION] : zero;
    Lanes wanted = normal_impulse(row, point, applied_normal, dot(velocity, normal), impact, per_step);
    if (WITH_COHESION) wanted += adhesion;
    Lanes load = larger(wanted, zero);

    if (!RELAXED_FRICTION) velocity = velocity + point.vector(COUPLING) * (load - adhesion - applied_normal);
    Vec<Lanes> stopping = applied - velocity * point[TANGENT_MASS];
    stopping = stopping - normal * dot(stopping, normal);
    Lanes shear = length(stopping);
    if (RELAXED_FRICTION) {
        Lanes weight = point[NORMAL_MASS] * friction, other = point[TANGENT_MASS];
        load = larger(load, (other * wanted + weight * shear) * inverse_or_zero(other + weight * friction));
    }
    return {normal * (load - adhesion) + limit_length(stopping, shear, friction * load), load};
}

// `loads` is the sum of the points' normals, each times its load.
INLINE Vec<Lanes> solve_rolling(Fields row, Vec<Lanes> rolling_velocity, Vec<Lanes> applied, Vec<Lanes> loads) {
    Lanes load = length(loads);
    Vec<Lanes> normal = loads * inverse_or_zero(load), stopping = applied - rolling_velocity * row[ROLLING_MASS];
    Lanes spinning = dot(stopping, normal), most_spinning = row[ROW_SPINNING] * load;
    Vec<Lanes> rolling = stopping - normal * spinning;
    return normal * clamp(spinning, -most_spinning, most_spinning) + limit_length(rolling, length(rolling), row[ROW_ROLLING] * load);
}
