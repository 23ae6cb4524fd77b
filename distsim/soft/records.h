// What the sub-steps keep besides the rows.
#include "bodies/records.h"

// course (float64, of bodies and ghosts): a motion's six velocities, 1 if the body is free, the square of the
// furthest that its surface has been from where it began the step, and its displacement. In float32, one
// sub-step's change would be lost in rounding. A clump also has its orientation now and at the start.
constexpr int COURSE_WORDS = WITH_MANIFOLDS ? 24 : 12;
enum { IS_FREE = 6, FURTHEST, DISPLACEMENT, COURSE_TURN = 12, FIRST_TURN = 16, COURSE_RADIUS = 20, COURSE_SHAPE };

// travel: the displacement within the step. A clump's also has the vector part of its turn.
constexpr int TRAVEL_WORDS = WITH_MANIFOLDS ? 8 : 4;

// kicks are laid out as motions: what one sub-step's contacts add, and the two factors that give it from an
// impulse and its moment. A clump's spin is found as if its inertia were mass times radius squared.

// pace (float64): changes from sub-step to sub-step, so it is on the device, and one program serves for all.
// A sub-step drifts for half its length, takes the forces there, and drifts on into the next.
enum { SUBSTEPS, SUBSTEP, SUBSTEPS_DONE, KICK_TIME, DRIFT_TIME };

// A clump's row has five words for each end: its sphere's centre, from the body's (m), that sphere's radius, and
// one over the body's.
constexpr int PART_RADIUS = 3, PER_BODY_RADIUS = 4;

// In the shape table.
constexpr int PART_WORDS = 12, PART_SIZE = 3;
