// The records of a slot when bodies have shapes or joints. Motions, sites and tags are as for spheres.
#include "bodies/records.h"
#include "contacts/manifolds/rotation.h"

// shift: laid out as a motion, with a displacement and a small turn times the radius.
constexpr int TURNED_SHIFT_WORDS = MOTION_WORDS;

// pose (float64, for bodies and ghosts): all that finding contacts needs, before any shift. The radius is
// the bounding one, about the centre of mass. The swing is how far turning moves the surface in the step.
constexpr int POSE_WORDS = 16;
enum { POSE_RADIUS = 3, POSE_TURN = 4, POSE_TRAVEL = 8, POSE_MARGIN = 11, POSE_SWING, POSE_SHAPE, POSE_MOBILITY, POSE_ID };

// inertia: radius^2 times the inverse inertia tensor in world axes (see symmetric_times), 1 / mass, and
// the radius. A proxy has only its share of a wide body's mass.
constexpr int INERTIA_WORDS = 8, INERTIA_MOBILITY = 6, INERTIA_RADIUS = 7;

// A body where its shift has put it.
struct Placed {
    Vec<double> centre;
    Turn orientation;
    double radius;
};

INLINE Placed placed(i64 slot, In<double> pose, In<real> shift) {
    double radius = pose[slot * POSE_WORDS + POSE_RADIUS];
    Turn turn = turn_by(read_vec<double>(shift, slot * TURNED_SHIFT_WORDS + SPIN) * (1 / radius));
    return {read_vec<double>(pose, slot * POSE_WORDS) + read_vec<double>(shift, slot * TURNED_SHIFT_WORDS),
            turn * read_turn(pose, slot * POSE_WORDS + POSE_TURN), radius};
}
