#include "contacts/manifolds/records.h"

#define POINTS 4

// A touch is a manifold as found. It has a record in each of six planes. The first four are its points:
// the place on a, from a's centre, the gap, the normal, and whether it is in use.
constexpr int TOUCH_WORDS = 8, TOUCH_GAP = 3, TOUCH_NORMAL = 4, TOUCH_USED = 7;
constexpr int BODY_PLANE = POINTS;      // From a's centre to b's, then their inner radii. A wall's are zero.
constexpr int WALL_PLANE = POINTS + 1;  // The wall's velocity at a's centre, and its spin.
constexpr int INNER_A = 3, INNER_B = 4;

// Its names: the slots of a and b (or ~surface), their periodic image, its own proxy, and the two parts.
constexpr int NAME_WORDS = 6;
enum { NAME_A, NAME_B, NAME_IMAGE, NAME_PROXY, NAME_PARTS };
