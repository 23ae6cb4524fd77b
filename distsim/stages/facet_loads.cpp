// The sums of facet_loads.py. Each loaded facet claims a place in a hash table, as a plane has no end of them.
#include "collision/balls.h"
#include "collision/near_facets.h"
#include "contacts/rows.h"

// As in scene/geometry/wall_facets.py.
constexpr int GRID_WORDS = 22, INDEX_BITS = 22, FACE_BITS = 19, FEWEST_ROUND = 3;
enum { GRID_KIND = 0, GRID_PIVOT = 1, GRID_ORIGIN = 4, GRID_AXES = 7, GRID_MORE = 16 };
enum { TRIANGLE_GRID, PLANE_GRID, ROUND_GRID, BOX_GRID };
constexpr i64 NO_FACET = -1;
constexpr int SUM_WORDS = 8;  // See SUMS in files/facet_sums.py.

INLINE i64 index_below(double place, double count) { return i64(clamp(round_down(place), 0.0, count - 1)); }

// The angle of (x, y), from 0 to 1 turn. The devices' own arctangents differ in their last bits.
INLINE double turn_of(double x, double y) {
    double t = y / larger(square_root(x * x + y * y) + magnitude(x), 1e-300);
    for (int halving = 0; halving < 2; ++halving) t /= 1 + square_root(1 + t * t);
    double turn = t * (1 - t * t * (1.0 / 3 - t * t * (0.2 - t * t / 7))) * (4 / 3.14159265358979);
    return x < 0 ? 0.5 - turn : turn < 0 ? 1 + turn : turn;
}

struct Grid {
    In<double> grids;
    int wall;

    INLINE double word(int which) const { return grids[wall * GRID_WORDS + which]; }
    INLINE Vec<double> vector(int which) const { return read_vec<double>(grids, wall * GRID_WORDS + which); }
    INLINE int kind() const { return int(word(GRID_KIND)); }

    // A point of the wall at rest, along the grid's axes.
    INLINE Vec<double> place(Vec<double> point) const {
        Vec<double> offset = point - vector(GRID_ORIGIN);
        return {dot(offset, vector(GRID_AXES)), dot(offset, vector(GRID_AXES + 3)), dot(offset, vector(GRID_AXES + 6))};
    }
    INLINE i64 on_plane(Vec<double> at) const {
        double count = 1 << INDEX_BITS;
        return index_below(at.x + count / 2, count) << INDEX_BITS | index_below(at.y + count / 2, count);
    }
    INLINE i64 on_round(Vec<double> at) const {
        double out = square_root(at.x * at.x + at.y * at.y) - word(GRID_MORE), dr = word(GRID_MORE + 1), dh = word(GRID_MORE + 2);
        i64 ring = index_below((out * dr + at.z * dh) / (dr * dr + dh * dh), word(GRID_MORE + 3));
        double cells = larger<double>(round_down(word(GRID_MORE + 4) + word(GRID_MORE + 5) * double(ring) + 0.5), FEWEST_ROUND);
        return ring << INDEX_BITS | index_below(turn_of(at.x, at.y) * cells, cells);
    }
    // `face` is a triangle of the box, seen from its pivot.
    INLINE i64 on_box(Vec<double> at, const Outline& face) const {
        int axis = magnitude(face.normal.x) > 0.5 ? 0 : magnitude(face.normal.y) > 0.5 ? 1 : 2, next = (axis + 1) % 3, last = (axis + 2) % 3;
        int side = place(face.a + vector(GRID_PIVOT)).along(axis) > 0.5;
        i64 first = i64(2 * axis + side) << FACE_BITS | index_below(at.along(next), word(GRID_MORE + next));
        return first << INDEX_BITS | index_below(at.along(last), word(GRID_MORE + last));
    }
};

// Of the wall's triangles that the body has in reach. The lowest wins a tie, whatever their order in the list.
INLINE int nearest_triangle(Wall wall, i64 body, Vec<double> point, In<int> nearby, In<int> facets, In<double> triangles) {
    int nearest = int(wall.word(WALL_FIRST_TRIANGLE));
    double least = HUGE_VALUE;
    i64 first = nearby[body * NEARBY_WORDS + NEARBY_FIRST_FACET], end = first + nearby[body * NEARBY_WORDS + NEARBY_FACETS];
    for (i64 at = first * FACET_WORDS; at < end * FACET_WORDS; at += FACET_WORDS) {
        int triangle = facets[at + FACET_INDEX];
        if (facets[at + FACET_WALL] != wall.index || magnitude(plane_height(triangles, triangle, point)) > 2 * least) continue;
        double distance = approach_triangle(triangle_outline(triangles, triangle, point)).distance;
        if (distance < least || (distance == least && triangle < nearest)) least = distance, nearest = triangle;
    }
    return nearest;
}

INLINE double within_period(double x, double low, double high) {
    return PERIODIC && high < HUGE_VALUE ? x - round_down((x - low) / (high - low)) * (high - low) : x;
}

// A plane that does not turn keeps its cells where they are along it, however it slides.
INLINE Vec<double> at_rest(Wall wall, Grid grid, Vec<double> point, In<double> cell) {
    point = {within_period(point.x, cell[0], cell[3]), within_period(point.y, cell[1], cell[4]), within_period(point.z, cell[2], cell[5])};
    if (grid.kind() == PLANE_GRID && !wall.turns()) return point;
    return wall.to_local(point - wall.vector(WALL_PIVOT)) + grid.vector(GRID_PIVOT);
}

INLINE i64 claim_place(i64 key, i64 mask, Out<i64> keys, Out<i64> used) {
    for (i64 at = i64(scramble(u64(key)) & u64(mask));; at = (at + 1) & mask) {
        i64 held = atomic_swap_if(&keys[at], NO_FACET, key);
        if (held == NO_FACET) atomic_add(&used[0], i64(1));
        if (held == NO_FACET || held == key) return at;
    }
}

KERNEL add_facet_loads(int proxy, In<int> link, In<int> pair_of_proxy, In<int> row_of_pair, In<real> geometry, In<real> impulse,
                       In<double> position, In<double> radius, int wide, In<real> balls, In<int> nearby, In<int> facets,
                       In<double> walls, In<double> cell, In<double> triangles, In<int> triangle_numbers, In<double> grids, int wall_count,
                       In<double> worn, double steps, i64 mask, Out<i64> keys, Out<i64> sums, Out<i64> used) {
    int source = link[i64(proxy) * LINK_WORDS + LINK_SOURCE], body = link[i64(proxy) * LINK_WORDS + LINK_PARTNER];
    if (source >= 0) return;
    int row = row_of_pair[pair_of_proxy[proxy]];
    if (!row) return;
    Wall wall = wall_of(walls, wall_count, ~source);
    Grid grid = {grids, wall.index};
    FacedSphere faced(proxy, body, position, radius, wide, balls);
    for (int k = 0; k < POINTS; ++k) {
        RowPoint contact = {geometry, row, k};
        Vec<double> push = (contact.push(impulse) + contact.struck()) * steps;
        if (dot(push, push) == 0) continue;
        Vec<double> point = faced.centre + contact.arm_a() * faced.radius;
        Vec<double> at = grid.place(at_rest(wall, grid, point, cell));
        i64 facet = grid.kind() == ROUND_GRID ? grid.on_round(at) : grid.on_plane(at);
        if (wall.is_mesh()) {
            int triangle = nearest_triangle(wall, body, wall.local_point(point, cell), nearby, facets, triangles);
            facet = grid.kind() == BOX_GRID ? grid.on_box(at, triangle_outline(triangles, triangle, {})) : triangle_numbers[triangle];
        }
        i64 place = claim_place(i64(2 * wall.index + wall.turns()) << 2 * INDEX_BITS | facet, mask, keys, used);
        Vec<double> normal = contact.vector(NORMAL);
        double pressing = dot(push, normal);
        Vec<double> friction = wall.to_local(push - normal * pressing);
        double terms[SUM_WORDS] = {push.x, push.y, push.z, pressing, friction.x, friction.y, friction.z, WITH_WEAR ? worn[i64(proxy) * POINTS + k] : 0};
        for (int word = 0; word < SUM_WORDS - !WITH_WEAR; ++word) add_to_sum(sums, place * SUM_WORDS + word, terms[word]);
    }
}
