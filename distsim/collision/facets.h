// A facet is a piece of a wall that has one nearest point: a half-space, a triangle, or one side of a
// straight profile turned about an axis. A body in a narrow tube touches the far side as well.
#include "bodies/plane.h"
#include "collision/walls.h"

constexpr int TRIANGLE_WORDS = 12, TRIANGLE_NORMAL = 9;  // After the three corners.

struct Approach {
    Vec<double> direction;  // From the point towards the facet.
    double distance;        // Negative behind a half-space; huge where the facet does not apply.
    bool on_face;           // Rather than on an edge, a corner or a rim.
};

// A facet's plane near a point, and its outline from that point.
struct Outline {
    Vec<double> normal, a, b, c;
};

INLINE Vec<double> any_perpendicular(Vec<double> axis) {
    Vec<double> across = cross(axis, magnitude(axis.x) < 0.7 ? Vec<double>{1, 0, 0} : Vec<double>{0, 1, 0});
    if (WITH_PLANE && magnitude(axis.along(ACROSS)) < 0.7) across = cross(axis, about_normal(Vec<double>{1, 1, 1}));
    return across * (1 / length(across));
}

// The plane through a wall's axis and a point, in which the profile runs from (out, up) by (dr, dh).
struct Meridian {
    Vec<double> outward, axis;
    double radius, out, up, dr, dh;

    INLINE Meridian(Wall wall, bool far_side, Vec<double> point) : axis(wall.vector(WALL_AXIS)) {
        Vec<double> offset = point - wall.vector(WALL_ORIGIN);
        double height = dot(offset, axis);
        outward = offset - axis * height;
        radius = length(outward);
        outward = radius > 1e-12 * (1 + magnitude(height)) ? outward * (1 / radius) : any_perpendicular(axis);
        if (far_side) outward = outward * -1.0, radius = -radius;
        out = wall.word(WALL_PROFILE) - radius, up = wall.word(WALL_PROFILE + 1) - height;
        dr = wall.word(WALL_PROFILE + 2), dh = wall.word(WALL_PROFILE + 3);
    }
    INLINE Vec<double> at(double along) const { return outward * (out + along * dr) + axis * (up + along * dh); }
    INLINE Vec<double> normal() const { return (outward * dh - axis * dr) * (1 / square_root(dr * dr + dh * dh)); }
};

INLINE Approach approach_revolved(Wall wall, bool far_side, Vec<double> point) {
    Meridian cut(wall, far_side, point);
    double foot = -(cut.out * cut.dr + cut.up * cut.dh) / (cut.dr * cut.dr + cut.dh * cut.dh), along = clamp(foot, 0.0, 1.0);
    if (far_side && wall.word(WALL_PROFILE) + along * cut.dr <= 0) return {cut.axis, HUGE_VALUE, false};
    Vec<double> offset = cut.at(along);
    double distance = length(offset);
    return {distance > 1e-14 ? offset * (1 / distance) : cut.normal(), distance, along == foot};
}

// Whether the point is within the wall's span of heights and radii, give or take the reach. It needs no root.
INLINE bool may_reach_revolved(Wall wall, Vec<double> point, double reach) {
    Vec<double> offset = point - wall.vector(WALL_ORIGIN);
    double height = dot(offset, wall.vector(WALL_AXIS)), squared = dot(offset, offset), across = squared - height * height;
    double dr = wall.word(WALL_PROFILE + 2), dh = wall.word(WALL_PROFILE + 3), slack = 1e-14 * squared;
    reach *= 1.000001;
    bool level = magnitude(height - wall.word(WALL_PROFILE + 1) - dh / 2) <= magnitude(dh) / 2 + reach;
    double inner = larger(wall.word(WALL_PROFILE) + smaller(dr, 0.0) - reach, 0.0), outer = wall.word(WALL_PROFILE) + larger(dr, 0.0) + reach;
    return level & (across + slack >= inner * inner) & (across - slack <= outer * outer);
}

// How far a round wall curves in across the straight path of a body in a step, or away from it if negative.
// The body faces the wall in the `direction`.
INLINE double wall_bend(Wall wall, In<double> cell, Vec<double> centre, Vec<double> direction, Vec<double> velocity, double step) {
    if (wall.kind() != REVOLVED) return 0;
    Meridian cut(wall, false, wall.local_point(centre, cell));
    Vec<double> axis = wall.to_world(cut.axis), outward = wall.to_world(cut.outward);
    // Its spin about its own axis moves no part of its shape.
    double around = dot(velocity - wall.velocity_at(centre), cross(axis, outward)) + dot(wall.vector(WALL_SPIN), axis) * cut.radius;
    double travel = magnitude(around) * step;
    return travel > 0 ? dot(direction, outward) * travel * travel / (2 * larger(cut.radius, travel)) : 0;
}

INLINE Outline triangle_outline(In<double> triangles, int triangle, Vec<double> point) {
    i64 at = i64(triangle) * TRIANGLE_WORDS;
    return {read_vec<double>(triangles, at + TRIANGLE_NORMAL), read_vec<double>(triangles, at) - point,
            read_vec<double>(triangles, at + 3) - point, read_vec<double>(triangles, at + 6) - point};
}

// Signed. A short loop of these over many triangles overlaps their cache misses, which are half the cost.
INLINE double plane_height(In<double> triangles, int triangle, Vec<double> point) {
    i64 at = i64(triangle) * TRIANGLE_WORDS;
    return dot(read_vec<double>(triangles, at) - point, read_vec<double>(triangles, at + TRIANGLE_NORMAL));
}

// Whether the point is straight above or below the triangle.
INLINE bool is_over_triangle(const Outline& t) {
    double ab = dot(cross(t.a, t.b - t.a), t.normal), bc = dot(cross(t.b, t.c - t.b), t.normal);
    return smaller(smaller(ab, bc), dot(cross(t.c, t.a - t.c), t.normal)) >= 0;
}

INLINE Approach approach_plane(const Outline& t) {
    double height = dot(t.a, t.normal);
    return {t.normal * (height < 0 ? -1.0 : 1.0), magnitude(height), true};
}

INLINE Vec<double> nearest_on_edge(Vec<double> a, Vec<double> b) {
    Vec<double> edge = b - a;
    return a + edge * clamp(-dot(a, edge) / dot(edge, edge), 0.0, 1.0);
}

INLINE Approach approach_triangle(const Outline& t) {
    Vec<double> ab = nearest_on_edge(t.a, t.b), bc = nearest_on_edge(t.b, t.c), ca = nearest_on_edge(t.c, t.a);
    double squared = smaller(smaller(dot(ab, ab), dot(bc, bc)), dot(ca, ca)), distance = square_root(squared);
    if (is_over_triangle(t) || distance < 1e-14) return approach_plane(t);
    return {(squared == dot(ab, ab) ? ab : squared == dot(bc, bc) ? bc : ca) * (1 / distance), distance, false};
}

INLINE double half_space_distance(Wall wall, Vec<double> point) { return dot(point - wall.vector(WALL_ORIGIN), wall.vector(WALL_AXIS)); }

// In local axes. `index` is a triangle, or 1 for a far side.
INLINE Approach approach(Wall wall, In<double> triangles, int index, Vec<double> point) {
    if (wall.is_mesh()) return approach_triangle(triangle_outline(triangles, index, point));
    if (wall.kind() == REVOLVED) return approach_revolved(wall, index, point);
    return {wall.vector(WALL_AXIS) * -1.0, index ? HUGE_VALUE : half_space_distance(wall, point), true};
}

// A half-space has none.
INLINE Outline outline(Wall wall, In<double> triangles, int index, Vec<double> point) {
    if (wall.is_mesh()) return triangle_outline(triangles, index, point);
    Meridian cut(wall, index, point);
    return {cut.normal(), cut.at(0), cut.at(1), cut.at(1)};
}
