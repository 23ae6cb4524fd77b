// A convex part of a body, placed in space. Spheres and capsules are a core (a point, a segment) with a radius around it.

using Vector = Vec<double>;

// Long routines are compiled once, however many places call them. A GPU passes a `Given` in registers.
#ifdef __CUDACC_RTC__
#define ROUTINE static __device__ __noinline__
template <class T> using Given = const T;
#else
#define ROUTINE static __attribute__((noinline))
template <class T> using Given = const T&;
#endif

INLINE Vector operator-(Vector v) { return {-v.x, -v.y, -v.z}; }
INLINE double squared(Vector v) { return dot(v, v); }
INLINE Vector unit(Vector v) { return v * (1 / length(v)); }
INLINE Vector unit_or(Vector v, Vector otherwise) { return squared(v) > 1e-60 ? unit(v) : otherwise; }
INLINE Vector absolute(Vector v) { return {magnitude(v.x), magnitude(v.y), magnitude(v.z)}; }
INLINE Vector across(Vector v) {
    return unit(cross(v, v.x * v.x < 0.5 * squared(v) ? Vector{1, 0, 0} : Vector{0, 1, 0}));
}
INLINE double with_sign(double size, double of) { return of < 0 ? -size : size; }
INLINE int largest_axis(Vector v) { return v.x >= v.y && v.x >= v.z ? 0 : v.y >= v.z ? 1 : 2; }

// The columns of a rotation.
struct Frame {
    Vector x, y, z;

    INLINE Vector axis(int k) const { return k == 0 ? x : k == 1 ? y : z; }
    INLINE Vector to_world(Vector v) const { return x * v.x + y * v.y + z * v.z; }
    INLINE Vector to_local(Vector v) const { return {dot(x, v), dot(y, v), dot(z, v)}; }
};

INLINE Frame frame_of(double w, double x, double y, double z) {
    return {{1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)},
            {2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)},
            {2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)}};
}

INLINE Frame frame_about(Vector z) {
    Vector x = across(z);
    return {x, cross(z, x), z};
}

struct Workspace;

// The arrays of distsim.shapes.table.ShapeTable that have the same names, and the workspace of whoever uses them.
struct PartTable {
    In<int> part_index;
    In<double> part_geometry, vertices, planes;
    In<int> face_range, corners;
    Workspace* workspace;
};
constexpr int PART_INDEX_WORDS = 8, PART_GEOMETRY_WORDS = 12;
enum { PART_KIND, PART_FIRST_VERTEX, PART_VERTICES, PART_FIRST_FACE, PART_FACES };
enum { PART_CENTRE = 0, PART_BOUND = 3, PART_TURN = 4, PART_HALF = 8, PART_THICKNESS = 11 };
enum { SPHERE, CAPSULE, BOX, CYLINDER, ELLIPSOID, HULL, TRIANGLE };

struct Part {
    int kind;
    Vector centre;
    Frame axes;
    // Half sizes. A CYLINDER's radius is x at the bottom and y at the top, so it can be a piece of a cone.
    // A TRIANGLE's corners are (0, 0), (x, 0) and (y, z).
    Vector half;
    double bound, thickness;  // Radii of a ball around it and of a ball inside it.
    const PartTable* table;   // None for a piece of a wall, which is never the first of two parts.
    int index;                // This and the scale are for hulls.
    double scale;

    INLINE Workspace& workspace() const { return *table->workspace; }
    INLINE double rounding() const { return kind <= CAPSULE ? half.x : 0; }
    INLINE Vector to_world(Vector point) const { return centre + axes.to_world(point); }
    INLINE Vector to_local(Vector point) const { return axes.to_local(point - centre); }
    INLINE int word(int which) const { return table->part_index[index * PART_INDEX_WORDS + which]; }
    INLINE Vector vertex(int at) const { return read_vec<double>(table->vertices, 3 * i64(at)) * scale; }
};

// The result points to `table`, which must outlive it.
INLINE Part placed_part(const PartTable& table, int part, Vector position, const Frame& body, double scale) {
    const In<double>& words = table.part_geometry;
    int at = part * PART_GEOMETRY_WORDS, turn = at + PART_TURN;
    Frame axes = body;
    if (words[turn] != 1) {
        Frame own = frame_of(words[turn], words[turn + 1], words[turn + 2], words[turn + 3]);
        axes = {body.to_world(own.x), body.to_world(own.y), body.to_world(own.z)};
    }
    return {table.part_index[part * PART_INDEX_WORDS + PART_KIND],
            position + body.to_world(read_vec<double>(words, at + PART_CENTRE) * scale),
            axes,
            read_vec<double>(words, at + PART_HALF) * scale,
            words[at + PART_BOUND] * scale,
            words[at + PART_THICKNESS] * scale,
            &table,
            part,
            scale};
}

INLINE Vector box_around(const Part& part) { return part.half + Vector{0, 0, part.kind == CAPSULE ? part.half.x : 0}; }

INLINE Vector farthest_vertex(const Part& hull, Vector towards) {
    int first = hull.word(PART_FIRST_VERTEX), end = first + hull.word(PART_VERTICES), best = first;
    double most = -HUGE_VALUE;
    for (int at = first; at < end; ++at) {
        double height = dot(read_vec<double>(hull.table->vertices, 3 * i64(at)), towards);
        if (height > most) most = height, best = at;
    }
    return hull.vertex(best);
}

INLINE Vector local_support(const Part& part, Vector d) {
    Vector h = part.half;
    switch (part.kind) {
    case SPHERE: return {0, 0, 0};
    case CAPSULE: return {0, 0, with_sign(h.z, d.z)};
    case BOX: return {with_sign(h.x, d.x), with_sign(h.y, d.y), with_sign(h.z, d.z)};
    case CYLINDER: {
        double out = square_root(d.x * d.x + d.y * d.y);
        bool top = 2 * h.z * d.z + (h.y - h.x) * out >= 0;
        double stretch = out > 1e-100 ? (top ? h.y : h.x) / out : 0;
        return {d.x * stretch, d.y * stretch, top ? h.z : -h.z};
    }
    case ELLIPSOID: {
        Vector e = unit({h.x * d.x, h.y * d.y, h.z * d.z});
        return {h.x * e.x, h.y * e.y, h.z * e.z};
    }
    case HULL: return farthest_vertex(part, d);
    default: {
        double second = h.x * d.x, third = h.y * d.x + h.z * d.y;
        return third > larger(second, 0.0) ? Vector{h.y, h.z, 0} : Vector{second > 0 ? h.x : 0, 0, 0};
    }
    }
}

// The point of the core that lies farthest in a direction.
ROUTINE Vector core_support(const Part& part, Given<Vector> towards) {
    return part.to_world(local_support(part, part.axes.to_local(towards)));
}

// The same for the whole part. The direction must be a unit vector.
INLINE Vector support(const Part& part, Vector towards) { return core_support(part, towards) + towards * part.rounding(); }

// At least how far the part extends either way along a unit vector; exact except for hulls.
INLINE double extent(const Part& part, Vector along) {
    Vector d = absolute(part.axes.to_local(along)), h = part.half;
    if (part.kind <= CAPSULE) return h.x + (part.kind == CAPSULE ? h.z * d.z : 0);
    if (part.kind == CYLINDER) return h.x * square_root(d.x * d.x + d.y * d.y) + h.z * d.z;
    if (part.kind == ELLIPSOID) return length(Vector{h.x * d.x, h.y * d.y, h.z * d.z});
    return smaller(dot(d, h), part.bound);
}

// A contact point. It is on the first part, and the normal leads from there to the second, `gap` away.
struct Touch {
    Vector point, normal;
    double gap;
    Vec<float> into_facet;  // At the edge of a wall's facet, the direction in which the facet leads on; otherwise 0.

    INLINE Vector other_point() const { return point + normal * gap; }
    INLINE Touch reversed() const { return {other_point(), -normal, gap}; }
};

INLINE Touch no_touch() { return {{}, {}, HUGE_VALUE}; }
