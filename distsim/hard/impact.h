// The law of one point of contact in one sub-step of the impact pass.
//
// A path is a slot's displacement since the step began, laid out as a shift. Between spheres, the gap and the
// normal follow the paths. Walls and shapes keep the step's normal.
#include "collision/meeting.h"
#include "hard/impulses.h"
#include "laws/well.h"

constexpr real MOST_RESTITUTION = sizeof(real) == 4 ? 1 - 1e-6 : 1 - 1e-14;  // So that rounding adds no energy.

struct Timing {
    real step, substep;
};

// How far the paths have taken b's points from a's.
struct Moved {
#if WITH_MANIFOLDS
    Pair pair;
    INLINE Moved(int row, In<int> ends, In<real> geometry, In<real> inertia, In<real> paths) : pair(row, ends, geometry, inertia, paths) {}
    INLINE Vec<Lanes> at(int k) const { return pair.velocity(k); }
#else
    Lanes words[SHIFT_WORDS];
    INLINE Moved(int row, In<int> ends, In<real>, In<real>, In<real> paths) {
        gather_relative(paths, ends, tiled<END_FIELDS>(row, 0), tiled<END_FIELDS>(row, 1), words);
    }
    INLINE Vec<Lanes> at(int) const { return vec_of(words); }
#endif
};

// A point's reach is the distance between two spheres' centres at which they touch. Where the normal is
// fixed, it is the gap that counts as touching, and so is not above zero.
struct Opening {
    Vec<Lanes> normal;
    Lanes gap;

    INLINE Opening(Fields point, Vec<Lanes> moved, Vec<Lanes> travel) : normal(point.vector(NORMAL)) {
        Lanes reach = point[REACH];
        gap = point[GAP] + dot(moved, normal) - reach;
        if (WITH_MANIFOLDS) return;
        Vec<Lanes> apart = point.vector(APART) + moved;
        Lanes distance = length(apart), between = distance - reach;
        Vec<Lanes> along = apart * (1 / distance);
        face_meeting(along, between, distance, travel);
        LaneMask round = (reach > Lanes{}) & (distance > Lanes{});
        normal = {round ? along.x : normal.x, round ? along.y : normal.y, round ? along.z : normal.z};
        gap = round ? between : gap;
    }
};

// The point must part at `target` or faster, by a normal impulse of at least `least`.
struct Demand {
    Lanes target, least;
    LaneMask acts;

    // `speed` is that of parting. A point that parts may give back the `preload`, its share of the solver's impulse.
    INLINE Demand(Fields row, Fields point, Lanes gap, Lanes speed, Lanes preload, Timing timing) {
        Lanes zero = {}, approach = -speed, restitution = smaller(row[RESTITUTION], every_lane(MOST_RESTITUTION)), rebound = restitution * approach;
        LaneMask parting = speed > zero, pulled = zero > zero;
        gap = larger(gap, zero), least = parting ? -preload : zero;
        if (WITH_COHESION) {
            Lanes mass = point[WHOLE_MASS], pull = point[PULL] * inverse_or_zero(mass), range = point[RANGE];
            Lanes within = 2 * pull * smaller(gap, range), squared = restitution * restitution * (speed * speed + within);
            rebound = parting_speed(square_root(larger(squared - within, zero)), pull, range - gap, timing.substep);
            rebound = squared > 2 * pull * range ? rebound : zero;  // Or it sticks.
            // Where the solver has pulled already, the pair must not gain that work again.
            Lanes faster = point[ADHESION] > zero ? approach : approaching_speed(approach, pull, gap - range, timing.substep);
            approach = parting ? -parting_speed(speed, pull, range - gap, timing.substep) : faster;
            pulled = (pull > zero) & (gap < range + approach * timing.substep * (parting ? zero : 1 - zero));
            least -= pulled ? (approach + speed) * mass : zero;
        }
        LaneMask hit = (speed <= zero) & (approach * timing.substep > gap);
        LaneMask rebounds = hit & (-speed > point[SLOWEST]) & (rebound > zero);
        target = rebounds ? rebound : parting ? larger(-point[LEEWAY] / timing.step, zero) : -gap / timing.substep;
        acts = hit | pulled | (preload > zero);
    }
};
