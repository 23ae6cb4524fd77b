// The kernels of operators.h, on rows of several points.
#include "contacts/manifolds/contact.h"
#include "hard/methods/point.h"

struct Contact {
    RigidPair pair;
    Fields fields;

    INLINE Contact(int row, In<int> ends, In<real> geometry, In<real> inertia, In<real> motion)
        : pair(row, ends, inertia, motion), fields{geometry, row, 0} {}
    INLINE void write(int row, In<int> ends, Out<real> motion) { pair.write(row, ends, motion); }

    INLINE LaneMask used(int k) const { return fields.point(k)[NORMAL_MASS] > Lanes{}; }
    INLINE Point point(int k) const {
        Fields at = fields.point(k);
        Point point = {at.vector(POINT_NORMAL), 1 / at[HARD_MASS], 1 / at[TANGENT_MASS], fields[ROW_FRICTION], at[POINT_GAP]};
        if (WITH_COMPLIANCE) point.sag = at[POINT_SAG], point.softness = at[POINT_SOFTNESS];
        if (WITH_COHESION) point.adhesion = at[POINT_ADHESION];
        if (WITH_RESTITUTION) point.restitution = fields[ROW_RESTITUTION], point.most_rebound = 4 * at[WHOLE_MASS];
        return point;
    }
    INLINE Vec<Lanes> velocity(int k) const { return pair.velocity(fields.point(k)); }
    INLINE void push(int k, Vec<Lanes> impulse) { pair.push(fields.point(k), impulse); }

    INLINE Rolling rolling() const { return {1 / fields[ROLLING_MASS], fields[ROW_ROLLING], fields[ROW_SPINNING]}; }
    INLINE Vec<Lanes> rolling_velocity() const { return pair.rolling(fields); }
    INLINE void twist(Vec<Lanes> impulse) { pair.twist(fields, impulse); }
};

#include "hard/methods/operators.h"
