// The proxies of wide shapes among spheres: see contacts/spheres/shapes.py.
#include "collision/proxies.h"

// ball: its centre from the body's, and its radius, both in the body's radii. A wall's proxy that faces one has a copy.
constexpr int BALL_WORDS = 4, BALL_SIZE = 3;

// The sphere that a wall's proxy faces.
struct FacedSphere {
    Vec<double> centre;
    double radius;

    INLINE FacedSphere(i64 proxy, i64 body, In<double> position, In<double> radii, int wide, In<real> balls)
        : centre(read_vec<double>(position, 3 * body)), radius(radii[body]) {
        if (!WITH_FEW_SHAPES || body >= wide) return;
        centre = centre + read_vec<double>(balls, proxy * BALL_WORDS) * radius, radius *= balls[proxy * BALL_WORDS + BALL_SIZE];
    }
};
