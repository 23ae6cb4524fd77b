// A row is the manifold of two convex parts, or of one and a smooth piece of wall. Rows are made anew at
// every step, from touches, so each pair is a row. laws.py counts the fields likewise.
// touch.h comes first, as it sets POINTS.
#include "contacts/manifolds/touch.h"
#include "contacts/rows.h"

// The fields of each point. Arms are in their body's radii. A point that is not in use has no mass.
constexpr int ARM_A = 0, ARM_B = 3, POINT_NORMAL = 6, POINT_GAP = 9, NORMAL_MASS = 10, TANGENT_MASS = 11;
constexpr int COUPLING = 12;  // The tangential velocity that a unit normal impulse gives.
constexpr int POINT_APPROACH = 15, WHOLE_MASS = 16;  // The normal mass, with no wide body split.
constexpr int POINT_ADHESION = POINT_APPROACH + 2 * WITH_RESTITUTION;
constexpr int POINT_SAG = POINT_ADHESION + WITH_COHESION, POINT_SOFTNESS = POINT_SAG + 1;
constexpr int HARD_MASS = WITH_COMPLIANCE ? POINT_SAG + 2 : NORMAL_MASS;
constexpr int POINT_FIELDS = POINT_SAG + 3 * WITH_COMPLIANCE;

// Those of the row follow.
constexpr int ROW_FRICTION = POINTS * POINT_FIELDS, ROW_RESTITUTION = ROW_FRICTION + 1;
constexpr int ROW_CURVATURE = ROW_FRICTION + 2;  // The reduced radius over a's bounding radius, then b's.
constexpr int ROW_ROLLING = ROW_CURVATURE + 2, ROW_SPINNING = ROW_CURVATURE + 3, ROLLING_MASS = ROW_CURVATURE + 4;
constexpr int ROW_FIELDS = ROW_CURVATURE + 5 * WITH_ROLLING;
