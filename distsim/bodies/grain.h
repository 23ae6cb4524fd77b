// A body as fluid and heat see it: the sphere of its volume.
#include "backend/powers.h"

constexpr double PI = 3.14159265358979323846;

// `equal_radius` is that sphere's radius over the bounding one, for each shape.
INLINE double grain_radius(i64 body, In<double> radius, In<int> shape, In<double> equal_radius) {
    return radius[body] * (WITH_MANIFOLDS || WITH_FEW_SHAPES ? equal_radius[shape[body]] : 1);
}
INLINE double sphere_volume(double radius) { return 4 * PI / 3 * radius * radius * radius; }
