// The table of walls, which wall_table.py builds. Shapes are given at rest and from the pivot: "local" axes.

constexpr int WALL_WORDS = 46;
enum { WALL_KIND = 0, WALL_MATERIAL = 1, WALL_FIRST_SURFACE = 2, WALL_ORIGIN = 3, WALL_AXIS = 6, WALL_PROFILE = 9 };
enum { WALL_FIRST_NODE = 13, WALL_FIRST_TRIANGLE = 14, WALL_FIRST_LEAF = 15 };
// For one step: where the wall starts it, and its mean velocities.
enum { WALL_ACTIVE = 16, WALL_TURNED = 17, WALL_PIVOT = 18, WALL_ROTATION = 21, WALL_VELOCITY = 30, WALL_SPIN = 33, WALL_BELT = 36 };
// For a search: bounds of the pivot's travel and of the rotation vector until the next.
enum { WALL_DRIFT = 39, WALL_SWING = 40 };
constexpr int WALL_CONTINUED = 43;  // For each axis: whether its triangles go on beyond the periodic faces.
enum { HALF_SPACE, REVOLVED, MESH };

struct Wall {
    In<double> table;
    int index;

    INLINE double word(int which) const { return table[index * WALL_WORDS + which]; }
    INLINE Vec<double> vector(int which) const { return read_vec<double>(table, index * WALL_WORDS + which); }
    INLINE int kind() const { return int(word(WALL_KIND)); }
    INLINE bool turns() const { return word(WALL_TURNED) != 0; }  // A spin that keeps its shape in place is no turn.
    INLINE bool is_mesh() const { return WITH_MESHES && kind() == MESH; }

    INLINE Vec<double> to_world(Vec<double> v) const {
        if (!turns()) return v;
        return {dot(vector(WALL_ROTATION), v), dot(vector(WALL_ROTATION + 3), v), dot(vector(WALL_ROTATION + 6), v)};
    }
    INLINE Vec<double> to_local(Vec<double> v) const {
        if (!turns()) return v;
        return vector(WALL_ROTATION) * v.x + vector(WALL_ROTATION + 3) * v.y + vector(WALL_ROTATION + 6) * v.z;
    }
    INLINE Vec<double> velocity_at(Vec<double> point) const {
        return vector(WALL_VELOCITY) + cross(vector(WALL_SPIN), point - vector(WALL_PIVOT));
    }

    // A body that has just left the periodic `cell` (lows, then highs) meets the wall as it is at the face.
    // So a wall that spans the period has no rim. One that is continued needs no such help.
    INLINE double in_cell(double place, int axis, In<double> cell) const {
        return is_mesh() && word(WALL_CONTINUED + axis) ? place : clamp<double>(place, cell[axis], cell[3 + axis]);
    }
    INLINE Vec<double> local_point(Vec<double> point, In<double> cell) const {
        if (PERIODIC && kind() != HALF_SPACE) point = {in_cell(point.x, 0, cell), in_cell(point.y, 1, cell), in_cell(point.z, 2, cell)};
        return to_local(point - vector(WALL_PIVOT));
    }
};

INLINE Wall wall_of(In<double> table, int walls, int surface) {
    int wall = 0;
    for (int span = walls; span > 1; span -= span / 2)
        wall += table[(wall + span / 2) * WALL_WORDS + WALL_FIRST_SURFACE] <= surface ? span / 2 : 0;
    return {table, wall};
}
