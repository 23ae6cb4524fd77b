// Nearest approaches that need no search.
#include "collision/shapes/cylinders.h"
#include "collision/shapes/epa.h"

// Where two segments, each from -half to half along a unit vector, come nearest. `apart` joins their middles.
struct NearestOnSegments {
    double on_first, on_second;

    INLINE NearestOnSegments(Vector apart, Vector first, double first_half, Vector second, double second_half) {
        double cosine = dot(first, second), ahead = dot(apart, first), behind = dot(apart, second);
        double sine_squared = 1 - cosine * cosine;
        on_first = clamp(sine_squared > 1e-12 ? (ahead - cosine * behind) / sine_squared : ahead, -first_half, first_half);
        on_second = clamp(on_first * cosine - behind, -second_half, second_half);
        on_first = clamp(on_second * cosine + ahead, -first_half, first_half);
    }
};

// For spheres, capsules and cylinders, as if all had round ends. `clear` is how far from a flat end they meet.
INLINE Touch approach_rods(const Part& a, const Part& b, double& clear) {
    double half_a = a.kind == SPHERE ? 0 : a.half.z, half_b = b.kind == SPHERE ? 0 : b.half.z;
    NearestOnSegments at(b.centre - a.centre, a.axes.z, half_a, b.axes.z, half_b);
    Vector on_a = a.centre + a.axes.z * at.on_first, apart = b.centre + b.axes.z * at.on_second - on_a;
    double distance = length(apart);
    bool crossed = distance < 1e-9 * a.half.x;
    Vector normal = crossed ? unit_or(cross(a.axes.z, b.axes.z), a.axes.x) : apart * (1 / distance);
    clear = smaller(a.kind == CYLINDER ? half_a - magnitude(at.on_first) : HUGE_VALUE,
                    b.kind == CYLINDER ? half_b - magnitude(at.on_second) : HUGE_VALUE);
    return {on_a + normal * a.half.x, normal, distance - a.half.x - b.half.x};
}

// From a box about the origin to a point.
INLINE Touch box_to_point(Vector half, Vector p) {
    Vector nearest = {clamp(p.x, -half.x, half.x), clamp(p.y, -half.y, half.y), clamp(p.z, -half.z, half.z)};
    double distance = length(p - nearest);
    if (distance > 0) return {nearest, (p - nearest) * (1 / distance), distance};
    Vector beyond = absolute(p) - half;
    int k = largest_axis(beyond);
    Vector normal = Vector{double(k == 0), double(k == 1), double(k == 2)} * with_sign(1, p.along(k));
    return {p - normal * beyond.along(k), normal, beyond.along(k)};
}

// A cylinder is a rectangle in the plane through its axis and the sphere.
INLINE Touch approach_sphere(const Part& solid, const Part& sphere) {
    Frame axes = solid.axes;
    Vector half = solid.half, offset = sphere.centre - solid.centre;
    if (solid.kind == CYLINDER) {
        Vector p = axes.to_local(offset);
        axes.x = axes.to_world(unit_or({p.x, p.y, 0}, {1, 0, 0})), axes.y = {}, half.y = HUGE_VALUE;
    }
    Touch local = box_to_point(half, axes.to_local(offset));
    return {solid.centre + axes.to_world(local.point), axes.to_world(local.normal), local.gap - sphere.half.x};
}

// Rods have a constant radius about a segment. Blocks are boxes and straight cylinders.
INLINE bool is_rod(const Part& part) { return part.kind <= CAPSULE || (part.kind == CYLINDER && part.half.x == part.half.y); }
INLINE bool is_block(const Part& part) { return part.kind == BOX || (part.kind == CYLINDER && is_rod(part)); }

// The nearest approach or the least overlap. A gap above `reach` is only a lower bound.
ROUTINE Touch nearest_approach(const Part& a, const Part& b, double reach) {
    bool sphere_first = a.kind == SPHERE && is_block(b);
    if (sphere_first || (b.kind == SPHERE && is_block(a))) {
        Touch touch = approach_sphere(sphere_first ? b : a, sphere_first ? a : b);
        return sphere_first ? touch.reversed() : touch;
    }
    Vector guess = unit_or(b.centre - a.centre, a.axes.x);
    if (is_rod(a) && is_rod(b)) {
        double clear;
        Touch touch = approach_rods(a, b, clear);
        // Side on side, and too far from a flat end for that to be a shorter way out.
        if (touch.gap > reach || clear > larger(-2 * touch.gap, 0.0)) return touch;
        guess = touch.normal;
        touch = a.kind == CYLINDER && b.kind == CYLINDER ? approach_cylinders(a, b, guess) : no_touch();
        if (touch.gap < HUGE_VALUE) return touch;
    }
    return search_approach(a, b, guess, reach);
}
