// The facets of all walls that are within reach of a point.
#include "collision/facets.h"

// The tree is a heap: node k holds the boxes of 8k + 1 to 8k + 8, as eight of each bound.
constexpr int BRANCHES = 8, NODE_WORDS = 6 * BRANCHES;

struct FacetSearch {
    In<double> walls, triangles, cell;
    In<float> nodes;
    In<int> acts_on;  // By material and wall.
    int wall_count, material;
    Vec<double> centre;
    double size;

    // Calls visit(wall, index, clearance): at most the distance from the centre until the next rebuild.
    // `near_any_wall` in wall_search.h must keep every body that this would.
    template <class Visit> INLINE void run(Visit visit) const {
        for (int index = 0; index < wall_count; ++index) {
            Wall wall = {walls, index};
            if (wall.word(WALL_ACTIVE) == 0 || !acts_on[material * wall_count + index]) continue;
            Vec<double> point = wall.local_point(centre, cell), swing = wall.vector(WALL_SWING);
            double travel = wall.word(WALL_DRIFT);
            if (dot(swing, swing) > 0) travel += length(cross(swing, centre - wall.vector(WALL_PIVOT))) + length(swing) * (size + travel);
            if (wall.is_mesh()) descend(wall, point, travel, visit);
            else if (wall.kind() == REVOLVED && !may_reach_revolved(wall, point, size + travel)) continue;
            // The far side is never the nearer.
            else if (visit_if_near(wall, 0, point, travel, visit)) visit_if_near(wall, 1, point, travel, visit);
        }
    }

    template <class Visit> INLINE bool visit_if_near(Wall wall, int index, Vec<double> point, double travel, Visit& visit) const {
        double clearance = approach(wall, triangles, index, point).distance - travel;
        if (clearance < size) visit(wall.index, index, float(clearance));
        return clearance < size;
    }

    // A bit for each of a node's boxes that is within reach.
    INLINE int boxes_near(i64 node, Vec<float> from, float reach) const {
        int near = 0;
        ROLLED for (int k = 0; k < BRANCHES; ++k) {
            i64 low = node * NODE_WORDS + k, high = low + 3 * BRANCHES;
            Vec<float> apart = from - Vec<float>{clamp<float>(from.x, nodes[low], nodes[high]),
                                                 clamp<float>(from.y, nodes[low + BRANCHES], nodes[high + BRANCHES]),
                                                 clamp<float>(from.z, nodes[low + 2 * BRANCHES], nodes[high + 2 * BRANCHES])};
            near |= int(dot(apart, apart) < reach * reach) << k;
        }
        return near;
    }

    // `pending` has a byte for each level of the path: the boxes that are still to be entered.
    template <class Visit> INLINE void descend(Wall wall, Vec<double> point, double travel, Visit& visit) const {
        int first_leaf = int(wall.word(WALL_FIRST_LEAF)), first_triangle = int(wall.word(WALL_FIRST_TRIANGLE));
        i64 root = i64(wall.word(WALL_FIRST_NODE));
        Vec<float> from = {float(point.x), float(point.y), float(point.z)};
        float reach = float((size + travel) * 1.00001 + 0x1p-22 * (magnitude(point.x) + magnitude(point.y) + magnitude(point.z)));
        int node = 0;
        for (u64 pending = boxes_near(root, from, reach); pending;) {
            while (!(pending & 255)) pending >>= BRANCHES, node = (node - 1) / BRANCHES;
            int first_child = BRANCHES * node + 1, first_grandchild = BRANCHES * first_child + 1;
            if (first_grandchild < first_leaf) {
                node = first_child + lowest_bit(pending);
                pending = (pending & (pending - 1)) << BRANCHES | boxes_near(root + node, from, reach);
                continue;
            }
            // The last two levels go at once, so that their cache misses overlap.
            u64 leaves = 0;
            for (; pending & 255; pending &= pending - 1)
                leaves |= u64(boxes_near(root + first_child + lowest_bit(pending), from, reach)) << BRANCHES * lowest_bit(pending);
            visit_near_triangles(wall, first_triangle + first_grandchild - first_leaf, leaves, point, travel, visit);
        }
    }

    // Bit k of `leaves` stands for triangle first + k. Its box and its plane decide: the true distance would
    // drop a few more, but costs more than they do.
    template <class Visit>
    INLINE void visit_near_triangles(Wall wall, int first, u64 leaves, Vec<double> point, double travel, Visit& visit) const {
        u64 near = 0;
        for (; leaves; leaves &= leaves - 1)
            near |= u64(magnitude(plane_height(triangles, first + lowest_bit(leaves), point)) < size + travel) << lowest_bit(leaves);
        for (; near; near &= near - 1) {
            int triangle = first + lowest_bit(near);
            visit(wall.index, triangle, float(magnitude(plane_height(triangles, triangle, point)) - travel));
        }
    }
};
