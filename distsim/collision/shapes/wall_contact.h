// A convex part against walls. Each touch_... adds one facet's points to a Touches, which picks the manifold.
#include "collision/shapes/revolved.h"

// Whether a touch is on an edge that lies in or behind the surface which another manifold rests on, like
// the top of a table's side to a box that slides off the table. Such a touch would wrongly stop the part.
ROUTINE bool hides(const Manifold& other, const Touch& touch, const Part& part) {
    double flush = FLUSH_DEPTH * part.thickness;
    Vector into_facet = {touch.into_facet.x, touch.into_facet.y, touch.into_facet.z};
    if (squared(into_facet) == 0) return false;
    for (int k = 0; k < MANIFOLD_SLOTS; ++k) {
        const Touch& resting = other.slot[k];
        if (!(other.used >> k & 1) || resting.gap > touch.gap + flush || dot(resting.normal, touch.normal) > FLAT_COSINE) continue;
        bool rises = dot(into_facet, resting.normal) < -1e-3;  // As a wall does from a floor.
        if (!rises && dot(touch.other_point() - resting.other_point(), resting.normal) > -flush) return true;
    }
    return false;
}
