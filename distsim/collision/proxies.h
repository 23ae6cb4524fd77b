// A proxy is a slot that stands for a wall or a wide body in one pair. It lets every contact be one of two
// spheres, and lets any number of contacts touch the same thing at once.
#include "bodies/records.h"

// link: what a proxy stands for and what it faces. Each is a body, or ~surface.
constexpr int LINK_WORDS = 2, LINK_SOURCE = 0, LINK_PARTNER = 1;

// From the two mobilities. A wide body's mass is split in proportion to what each proxy faces: a wall needs most of it.
INLINE double proxy_weight(double own, double other) { return other > own ? larger(own / other, 1e-6) : 1; }

// ball, for a proxy of a wide shape among spheres: its centre from the body's and its radius, in the body's radii.
// A wall's proxy that faces such a one has a copy.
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
