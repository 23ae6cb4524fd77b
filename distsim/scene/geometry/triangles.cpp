// Searches of a tree of triangles. Node k has children 2k and 2k + 1, and the leaves start at node `leaves`.

typedef Vec<double> Point;

constexpr int MAX_DEPTH = 40;

INLINE Point from_segment(Point offset, Point edge) {
    return offset - edge * clamp(dot(offset, edge) / larger(dot(edge, edge), 1e-300), 0.0, 1.0);
}

INLINE Point shorter(Point a, Point b) { return dot(b, b) < dot(a, a) ? b : a; }

// From the nearest point of a triangle to p.
INLINE Point from_triangle(Point p, Point a, Point b, Point c) {
    Point normal = cross(b - a, c - a);
    if (dot(cross(b - a, p - a), normal) > 0 && dot(cross(c - b, p - b), normal) > 0 && dot(cross(a - c, p - c), normal) > 0)
        return normal * (dot(p - a, normal) / dot(normal, normal));
    return shorter(shorter(from_segment(p - a, b - a), from_segment(p - b, c - b)), from_segment(p - c, a - c));
}

INLINE double squared_gap(In<double> boxes, i64 node, Point p) {
    double sum = 0;
    for (int k = 0; k < 3; ++k) {
        double gap = larger(larger(boxes[6 * node + k] - p.along(k), p.along(k) - boxes[6 * node + 3 + k]), 0.0);
        sum += gap * gap;
    }
    return sum;
}

// The vector from the nearest point of the surface. It is so long beyond `reach` that its square overflows.
KERNEL offsets_from_surface(int row, In<double> boxes, In<int> starts, In<double> corners, int leaves, In<double> points,
                            double reach, Out<double> apart) {
    Point p = read_vec<double>(points, 3 * i64(row)), nearest = {1e300, 0, 0};
    double best = reach * reach;
    int stack[MAX_DEPTH] = {1};
    for (int depth = 1; depth;) {
        int node = stack[--depth];
        if (squared_gap(boxes, node, p) > best) continue;
        if (node < leaves) {
            int closer = 2 * node + (squared_gap(boxes, 2 * node + 1, p) < squared_gap(boxes, 2 * node, p));
            stack[depth++] = closer ^ 1, stack[depth++] = closer;
            continue;
        }
        for (i64 k = starts[node - leaves]; k < starts[node - leaves + 1]; ++k) {
            Point offset = from_triangle(p, read_vec<double>(corners, 9 * k), read_vec<double>(corners, 9 * k + 3),
                                      read_vec<double>(corners, 9 * k + 6));
            if (dot(offset, offset) <= best) best = dot(offset, offset), nearest = offset;
        }
    }
    write_vec(apart, 3 * i64(row), nearest);
}

// Whether the edge, seen from above, passes on the +x side of the origin. Both triangles of an edge get the
// same answer, so a ray through an edge or a corner crosses exactly one of them.
INLINE bool passes_right(Point a, Point b) {
    if ((a.y > 0) == (b.y > 0)) return false;
    Point low = a.y > 0 ? b : a, high = a.y > 0 ? a : b;
    return low.x * high.y > high.x * low.y;
}

// Point `index`, in a frame whose z is the ray's direction.
INLINE Point seen_along(In<double> values, i64 index, int axis, double sign) {
    return {values[3 * index + (axis + 1) % 3], values[3 * index + (axis + 2) % 3], sign * values[3 * index + axis]};
}

// The triangles that a ray from each point meets, up an axis if `sign` is 1 and down it if -1.
KERNEL count_crossings(int row, In<double> boxes, In<int> starts, In<double> corners, int leaves, In<double> points,
                       int axis, double sign, Out<int> crossings) {
    Point p = seen_along(points, row, axis, sign);
    int stack[MAX_DEPTH] = {1}, count = 0;
    for (int depth = 1; depth;) {
        int node = stack[--depth];
        Point low = seen_along(boxes, 2 * i64(node), axis, sign), high = seen_along(boxes, 2 * i64(node) + 1, axis, sign);
        if (p.x < low.x || p.x > high.x || p.y < low.y || p.y > high.y || p.z > larger(low.z, high.z)) continue;
        if (node < leaves) {
            stack[depth++] = 2 * node, stack[depth++] = 2 * node + 1;
            continue;
        }
        for (i64 k = starts[node - leaves]; k < starts[node - leaves + 1]; ++k) {
            Point a = seen_along(corners, 3 * k, axis, sign) - p, b = seen_along(corners, 3 * k + 1, axis, sign) - p,
                  c = seen_along(corners, 3 * k + 2, axis, sign) - p, normal = cross(b - a, c - a);
            if (passes_right(a, b) ^ passes_right(b, c) ^ passes_right(c, a)) count += dot(a, normal) * normal.z > 0;
        }
    }
    crossings[row] = count;
}
