// The kernels of operators.h, on the rows of spheres.
#include "contacts/contact.h"
#include "hard/methods/point.h"

struct Contact {
    SpherePair pair;

    INLINE Contact(int row, In<int> ends, In<real> geometry, In<real>, In<real> motion) : pair(row, ends, geometry, motion) {}
    INLINE void write(int, In<int> ends, Out<real> motion) { pair.write(ends, motion); }

    INLINE LaneMask used(int) const { return dot(pair.normal, pair.normal) > Lanes{}; }  // Padding has no normal.
    INLINE Point point(int) const {
        Point point = {pair.normal, pair.normal_mobility(), pair.tangent_mobility(), pair.field(FRICTION), pair.field(GAP)};
        if (WITH_COMPLIANCE) point.sag = pair.field(SAG), point.softness = pair.field(SOFTNESS);
        if (WITH_COHESION) point.adhesion = pair.field(ADHESION);
        if (WITH_RESTITUTION) point.restitution = pair.field(RESTITUTION), point.most_rebound = 2 * pair.field(FREE_MASS);
        return point;
    }
    INLINE Vec<Lanes> velocity(int) const { return pair.velocity(); }
    INLINE void push(int, Vec<Lanes> impulse) { pair.push(impulse); }

    INLINE Rolling rolling() const { return {pair.rolling_mobility(), pair.field(ROLLING_FRICTION), pair.field(SPINNING_FRICTION)}; }
    INLINE Vec<Lanes> rolling_velocity() const { return pair.rolling(); }
    INLINE void twist(Vec<Lanes> impulse) { pair.twist(impulse); }
};

#include "hard/methods/operators.h"
