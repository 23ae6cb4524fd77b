// Walls are located anew at every sub-step. A tangent plane would not do: over one step, a curved or turning
// wall leaves it by far more than a stiff contact's overlap.
#include "bodies/rotation.h"
#include "collision/proxies.h"
#include "collision/wall_choice.h"
#include "soft/rows.h"

constexpr double SAME_CONTACT = 0.9;  // The cosine between two normals, from one sub-step to the next.
// cos 20°. Of faces that bend by less, only the nearest pushes. The next would begin at its edge, with an overlap
// that no work had made.
constexpr double ONE_SURFACE = 0.94;
constexpr double STEP_REACH = 3, SUBSTEP_REACH = 1.05;  // radii from a sphere's centre, within which facets count
constexpr double KEPT_OFFSET = 0.02;  // radii. A deeper one, from a wall that appeared among the bodies, is eased out.
constexpr int MOST_FOLLOWED = 6, FOLLOWED_WORDS = IMPULSE_FIELDS - FACING;

// Begins a sub-step, and gives `now` the walls at its middle. Each pivot follows a parabola with its `acceleration`.
KERNEL tick(int only, int moving, In<double> walls, In<double> acceleration, Out<double> pace, Out<double> now) {
    double substep = pace[SUBSTEP], step = pace[SUBSTEPS] * substep, time = (pace[SUBSTEPS_DONE] + 0.5) * substep;
    pace[SUBSTEPS_DONE] += 1, pace[KICK_TIME] = substep;
    pace[DRIFT_TIME] = pace[SUBSTEPS_DONE] == pace[SUBSTEPS] ? substep / 2 : substep;
    for (int index = 0; index < moving; ++index) {
        Wall wall = {walls, index};
        Vec<double> velocity = wall.vector(WALL_VELOCITY), change = read_vec<double>(acceleration, 3 * index);
        write_vec(now, index * WALL_WORDS + WALL_PIVOT, wall.vector(WALL_PIVOT) + (velocity + change * ((time - step) / 2)) * time);
        // The bodies' velocities are those of the sub-step's start.
        write_vec(now, index * WALL_WORDS + WALL_VELOCITY, velocity + change * (time - (step + substep) / 2));
        if (wall.word(WALL_TURNED) == 0) continue;
        Turn turn = spin_steadily({{1, {}}, wall.vector(WALL_SPIN)}, time).orientation;
        for (int axis = 0; axis < 3; ++axis) {
            Vec<double> column = turn.apply(wall.to_world({double(axis == 0), double(axis == 1), double(axis == 2)}));
            for (int k = 0; k < 3; ++k) now[index * WALL_WORDS + WALL_ROTATION + 3 * k + axis] = column.along(k);
        }
    }
}

// One sphere's rows with walls.
struct WallRows {
    In<int> pair_of_proxy, row_of_pair;
    Out<real> geometry, history, motion;
    i64 first, first_slot;
    Vec<double> centre, offset;  // The offset is from the body's centre.
    double radius, body_radius;
    double easing;  // m, in this sub-step
    double deepest, fastest;

    INLINE int row(int index) const { return row_of_pair[pair_of_proxy[first + index]]; }
    INLINE i64 word(int index, int field) const { return tiled<IMPULSE_FIELDS>(row(index), field); }
    INLINE void part(int index) const { RowWriter{geometry, row(index)}.set(GAP, radius); }

    // The proxy moves as a part of the wall, as in collision/walls.cpp.
    INLINE void touch(int index, Wall wall, Vec<double> normal, double distance) {
        if (WITH_PLANE) {
            double share = length(in_plane(normal));
            if (share < LEAST_IN_PLANE) return part(index);
            normal = in_plane(normal) * (1 / share), distance = radius + (distance - radius) / share;
        }
        RowWriter fields = {geometry, row(index)};
        fields.set(NORMAL, normal), fields.set(GAP, smaller(distance - radius, 1e3 * radius));
        if (WITH_MANIFOLDS) fields.set(ARM_A, (offset + normal * radius) * (1 / body_radius));
        for (int axis = 0; axis < 3; ++axis) history[tiled<IMPULSE_FIELDS>(fields.row, FACING + axis)] = real(normal.along(axis));
        if (history[word(index, OFFSET)] > KEPT_OFFSET * radius) history[word(index, OFFSET)] -= real(easing);
        Vec<double> belt = wall.vector(WALL_BELT), velocity = wall.velocity_at(centre + normal * (WITH_MANIFOLDS ? radius : 2 * radius));
        i64 record = (first_slot + index) * MOTION_WORDS;
        write_vec(motion, record, in_plane(velocity + (belt - normal * dot(belt, normal))));
        write_vec(motion, record + SPIN, about_normal(wall.vector(WALL_SPIN)) * body_radius);
        deepest = larger(deepest, radius - distance), fastest = larger(fastest, magnitude(dot(velocity, normal)));
    }

    // A contact may pass from one proxy to another, as at the joint of two walls. Its history goes with it.
    INLINE void touch_chosen(const FacetChoice& choice, int proxies) {
        real held[MOST_FOLLOWED][FOLLOWED_WORDS];
        int count = 0, held_by[MOST_FOLLOWED];
        for (int index = 0; index < proxies; ++index) {
            part(index);
            if (history[word(index, WIDTH)] == 0 && history[word(index, OFFSET)] == 0) continue;
            for (int k = 0; k < FOLLOWED_WORDS; ++k) {
                if (count < MOST_FOLLOWED) held[count][k] = history[word(index, FACING + k)];
                history[word(index, FACING + k)] = 0;
            }
            if (count < MOST_FOLLOWED) held_by[count++] = index;
        }
        for (int contact = 0; contact < choice.count; ++contact) {
            int facet = choice.taken[contact], index = choice.proxy_of(contact), best = -1;
            double nearest = SAME_CONTACT;
            for (int k = 0; k < count; ++k) {
                double cosine = dot(read_vec<double>(held[k], 0), choice.direction(facet));
                // On the axis of a cone, the sides that a sphere rests on may turn any way at once.
                bool stays = best < 0 && held_by[k] == index && choice.wall(facet).kind() == REVOLVED && held[k][WIDTH - FACING] > 0;
                if (cosine > nearest || stays) nearest = larger(cosine, nearest), best = k;
            }
            for (int k = 0; k < FOLLOWED_WORDS && best >= 0; ++k) history[word(index, FACING + k)] = held[best][k], held[best][k] = 0;
            touch(index, choice.wall(facet), choice.direction(facet), choice.distance(facet));
        }
    }
};

// Each body's first proxy does all its work.
// Maxima, when a step is `starting`: the deepest overlap, and the fastest that a wall comes or goes.
KERNEL locate(int proxy, In<int> link, In<int> pair_of_proxy, In<int> row_of_pair, In<double> position, In<double> radius,
              In<float> envelope, In<int> shape, In<int> part_range, In<real> travel, int first_proxy, int starting,
              In<int> still_planes, double easing_speed, In<double> pace,              In<int> nearby, Out<int> facets, In<float> clearance, Out<double> approaches, In<double> walls, In<double> cell,
              In<double> triangles, Out<real> geometry, Out<real> history, Out<real> motion, Tally<2, 1>& deepest,
              Tally<1, 0>& fastest) {
    i64 at = i64(proxy) * LINK_WORDS, body = link[at + LINK_PARTNER];
    if (link[at + LINK_SOURCE] >= 0) return;
    if (proxy && link[at - LINK_WORDS + LINK_SOURCE] < 0 && link[at - LINK_WORDS + LINK_PARTNER] == body) return;
    int first_row = row_of_pair[pair_of_proxy[proxy]];  // None, if the body is fixed.
    if (!first_row || (!starting && geometry[tiled<GEOMETRY_FIELDS>(first_row, BEND)] == 0)) return;
    i64 first = nearby[body * NEARBY_WORDS + NEARBY_FIRST_FACET], end = first + nearby[body * NEARBY_WORDS + NEARBY_FACETS];
    int proxies = nearby[body * NEARBY_WORDS + NEARBY_PROXIES], spheres = WITH_MANIFOLDS ? part_range[2 * shape[body] + 1] : 1;
    Vec<double> centre = read_vec<double>(position, 3 * body) + read_vec<double>(travel, body * TRAVEL_WORDS);
    bool has_edges = false;
    for (i64 facet = first; !has_edges && facet < end; ++facet) has_edges = Wall{walls, facets[facet * FACET_WORDS + FACET_WALL]}.kind() != HALF_SPACE;
    bool flat = starting;  // Whether all its walls are planes that stand still, which the rows can follow by themselves.
    for (i64 facet = first; flat && facet < end; ++facet) flat = still_planes[facets[facet * FACET_WORDS + FACET_WALL]];
    for (int sphere = 0, own = proxy; sphere < spheres; ++sphere, own += proxies) {
        WallRows rows = {pair_of_proxy, row_of_pair, geometry, history, motion, own, first_proxy + own, centre, {}, radius[body], radius[body],
                         starting ? 0 : easing_speed * pace[SUBSTEP]};
        if (WITH_MANIFOLDS) {
            RowPoint fields = {geometry, rows.row(0), 0};
            Vec<double> axis = read_vec<double>(travel, body * TRAVEL_WORDS + SPIN);
            rows.offset = Turn{square_root(larger(1 - dot(axis, axis), 0.0)), axis}.apply(fields.vector(PART_A));
            rows.centre = centre + rows.offset, rows.radius = fields[PART_A + PART_RADIUS];
        }
        Wall wall = {walls, facets[first * FACET_WORDS + FACET_WALL]};
        if (end == first + 1) {  // Most bodies face one surface, and have nothing to choose.
            Approach only = approach(wall, triangles, facets[first * FACET_WORDS + FACET_INDEX], wall.local_point(rows.centre, cell));
            rows.touch(0, wall, wall.to_world(only.direction), only.distance);
        } else {
            double moved = length(rows.centre - read_vec<double>(envelope, body * ENVELOPE_WORDS));
            double reach = (starting ? STEP_REACH : SUBSTEP_REACH) * rows.radius;
            FacetChoice choice = {walls, triangles, cell, clearance, facets, approaches, first, end, rows.centre, {}, rows.radius, 0, reach, moved};
            choice.choose(has_edges ? ONE_SURFACE : PARALLEL);
            rows.touch_chosen(choice, proxies);
        }
        if (starting) deepest.raise(0, rows.deepest), fastest.raise(0, rows.fastest);
        for (int index = 0; flat && index < proxies; ++index)
            flat = rows.deepest < KEPT_OFFSET * rows.radius && length(RowPoint{geometry, rows.row(index), 0}.vector(NORMAL)) > 0;
    }
    for (int index = 0; flat && index < spheres * proxies; ++index) RowWriter{geometry, row_of_pair[pair_of_proxy[proxy + index]]}.set(BEND, 0.0);
}
