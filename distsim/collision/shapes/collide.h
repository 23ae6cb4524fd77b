// The contact of two convex parts: up to four points, including those that are apart but within reach.
#include "collision/shapes/boxes.h"

// Only this many slots are ever used.
INLINE int most_points(int kind_a, int kind_b) {
    if (kind_a == SPHERE || kind_b == SPHERE || kind_a == ELLIPSOID || kind_b == ELLIPSOID) return 1;
    return kind_a == CAPSULE || kind_b == CAPSULE ? 2 : MANIFOLD_SLOTS;
}

// False only if the parts are certainly farther apart than `reach`.
INLINE bool may_touch(const Part& a, const Part& b, double reach) {
    Vector apart = b.centre - a.centre, half_a = box_around(a), half_b = box_around(b);
    if (squared(apart) > (a.bound + b.bound + reach) * (a.bound + b.bound + reach)) return false;
    Frame spans = {absolute(a.axes.to_local(b.axes.x)), absolute(a.axes.to_local(b.axes.y)), absolute(a.axes.to_local(b.axes.z))};
    Vector of_a = absolute(a.axes.to_local(apart)) - half_a - spans.to_world(half_b);
    Vector of_b = absolute(b.axes.to_local(apart)) - half_b - spans.to_local(half_a);
    if (larger(larger(larger(of_a.x, of_a.y), of_a.z), larger(larger(of_b.x, of_b.y), of_b.z)) > reach) return false;
    if (a.kind == BOX && b.kind == BOX) return true;
    Vector along = unit_or(apart, a.axes.x);
    return dot(apart, along) <= extent(a, along) + extent(b, along) + reach;
}

// The result is in a's workspace.
ROUTINE Manifold& collide(const Part& a, const Part& b, double reach) {
    Touches& found = a.workspace().found.restart(a, reach);
    found.size = smaller(a.bound, b.bound), found.thickness = smaller(a.thickness, b.thickness);
    Touch nearest = no_touch();
    if (a.kind == BOX && b.kind == BOX && touch_boxes(a, b, found, nearest)) {
        if (found.count > MANIFOLD_SLOTS) reduce_points(found, MANIFOLD_SLOTS);
        return assign_slots(found);
    }
    if (nearest.gap == HUGE_VALUE) nearest = nearest_approach(a, b, reach);
    if (nearest.gap <= reach) add_contact(a, b, nearest, found);
    return found.manifold(most_points(a.kind, b.kind));
}
