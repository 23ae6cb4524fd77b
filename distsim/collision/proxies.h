// A proxy is a slot that stands for a wall or a wide body in one pair. It lets every contact be one of two
// spheres, and lets any number of contacts touch the same thing at once.
#include "bodies/records.h"

// link: what a proxy stands for and what it faces. Each is a body, or ~surface.
constexpr int LINK_WORDS = 2, LINK_SOURCE = 0, LINK_PARTNER = 1;

// From the two mobilities. A wide body's mass is split in proportion to what each proxy faces: a wall needs most of it.
INLINE double proxy_weight(double own, double other) { return other > own ? larger(own / other, 1e-6) : 1; }
