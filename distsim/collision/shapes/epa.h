// The depth of an overlap, by a polytope that expands inside the cores' difference (van den Bergen, 2001).
#include "collision/shapes/gjk.h"

struct Polytope {
    static constexpr int CORNERS = 64, FACES = 2 * CORNERS;
    struct Face {
        Vector normal;
        double height;  // Of its plane above the origin.
        unsigned char corner[3];
    };
    int corners = 0, faces = 0;
    SupportPoint corner[CORNERS];
    Face face[FACES];

    // False if it has no area, or if the faces have run out.
    INLINE bool add_face(int i, int j, int k) {
        Vector normal = cross(corner[j].at - corner[i].at, corner[k].at - corner[i].at);
        if (faces == FACES || squared(normal) < 1e-200) return false;
        normal = unit(normal);
        face[faces++] = {normal, dot(normal, corner[i].at), {(unsigned char)i, (unsigned char)j, (unsigned char)k}};
        return true;
    }

    INLINE int lowest_face() const {
        int lowest = 0;
        for (int k = 1; k < faces; ++k) lowest = face[k].height < face[lowest].height ? k : lowest;
        return lowest;
    }

    // Replaces the faces that a point sees by a fan from their outline to it.
    INLINE bool expand_to(const SupportPoint& point, double flat) {
        u64 leads_to[CORNERS], starts = 0;  // The edges of the faces that go.
        for (int k = 0; k < corners; ++k) leads_to[k] = 0;
        for (int k = faces - 1; k >= 0; --k) {
            if (dot(face[k].normal, point.at) - face[k].height <= flat) continue;
            for (int e = 0; e < 3; ++e)
                leads_to[face[k].corner[e]] |= u64(1) << face[k].corner[(e + 1) % 3], starts |= u64(1) << face[k].corner[e];
            face[k] = face[--faces];
        }
        corner[corners++] = point;
        for (; starts; starts &= starts - 1)
            for (u64 ends = leads_to[lowest_bit(starts)]; ends; ends &= ends - 1) {
                int from = lowest_bit(starts), to = lowest_bit(ends);
                if (!(leads_to[to] >> from & 1) && !add_face(from, to, corners - 1)) return false;
            }
        return faces > 0;
    }

    // The point of a that belongs to the origin's projection on a face.
    INLINE Vector point_on_a(const Face& of) const {
        const SupportPoint &p = corner[of.corner[0]], &q = corner[of.corner[1]], &r = corner[of.corner[2]];
        double per_area = 1 / dot(cross(q.at - p.at, r.at - p.at), of.normal);
        return p.on_a + (q.on_a - p.on_a) * (dot(cross(r.at - p.at, p.at), of.normal) * per_area) +
               (r.on_a - p.on_a) * (dot(cross(p.at, q.at - p.at), of.normal) * per_area);
    }
};

// Grows a simplex into a tetrahedron. False if the difference is flat, and so has no depth.
INLINE bool inflate(SupportQuery& query, Simplex& simplex) {
    for (SupportPoint* corner = simplex.corner; simplex.count < 4; ++simplex.count) {
        Vector first = corner[0].at, edge = simplex.count > 1 ? corner[1].at - first : Vector{0, 0, 1};
        Vector normal = simplex.count > 2 ? unit_or(cross(edge, corner[2].at - first), across(edge)) : across(edge);
        SupportPoint up = query.towards(normal), down = query.towards(-normal);
        if (dot(up.at - down.at, normal) < query.tolerance) return false;
        corner[simplex.count] = dot(up.at - first, normal) > dot(first - down.at, normal) ? up : down;
    }
    return true;
}

// Leaves the shortest way out in `query.best`. Should the corners run out, that is the shortest that it met.
ROUTINE void find_depth(SupportQuery& query, Simplex& simplex) {
    Vector on_a = query.best.point;
    if (!inflate(query, simplex)) {
        query.best.point = on_a;
        return;
    }
    Polytope hull;
    const SupportPoint* start = simplex.corner;
    int mirrored = dot(cross(start[1].at - start[0].at, start[2].at - start[0].at), start[3].at - start[0].at) > 0;
    for (; hull.corners < 4; ++hull.corners) hull.corner[hull.corners] = start[hull.corners ^ (mirrored && hull.corners < 2)];
    for (int k = 0; k < 4; ++k)
        if (!(k == 3 ? hull.add_face(0, 1, 2) : hull.add_face((k + 1) % 3, k, 3))) return;
    for (;;) {
        Polytope::Face lowest = hull.face[hull.lowest_face()];
        SupportPoint beyond = query.towards(lowest.normal);
        if (dot(beyond.at, lowest.normal) - lowest.height < query.tolerance) {
            query.best = {hull.point_on_a(lowest), lowest.normal, -dot(beyond.at, lowest.normal)};
            return;
        }
        if (hull.corners < Polytope::CORNERS && hull.expand_to(beyond, 1e-5 * query.tolerance)) continue;
        query.best.point = hull.point_on_a(lowest);
        return;
    }
}

// The nearest approach or the least overlap of any two parts. A gap above `reach` is only a lower bound.
ROUTINE Touch search_approach(const Part& a, const Part& b, const Vector& first_guess, double reach) {
    SupportQuery query = {a, b, GAP_TOLERANCE * smaller(a.bound, b.bound), {{}, {}, -HUGE_VALUE}};
    Simplex simplex;
    double roundings = a.rounding() + b.rounding();
    if (!find_distance(query, first_guess, reach + roundings, simplex)) find_depth(query, simplex);
    return {query.best.point + query.best.normal * a.rounding(), query.best.normal, query.best.gap - roundings};
}
