// The manifolds of pairs of bodies, and of bodies with walls. Places are taken from the centre of a.
// This file is by far the slowest to compile, so one build serves every scene of a precision. It works in float64.
#undef PERIODIC
#define PERIODIC 1
#undef WITH_MESHES
#define WITH_MESHES 1
#include "collision/meeting.h"
#include "collision/shapes/collide.h"
#include "collision/shapes/ring_walls.h"
#include "collision/shapes/wall_contact.h"
#include "collision/wall_choice.h"
#include "contacts/manifolds/seams.h"
#include "contacts/manifolds/touch.h"

struct Body {
    int slot, shape;
    Vector centre, travel;
    Frame axes;
    double radius, inner, slack;  // The slack is how far the surface may be from the forecast travel.
};

INLINE Body body_in(int slot, In<double> pose, In<double> inner_radius) {
    i64 at = i64(slot) * POSE_WORDS, turn = at + POSE_TURN;
    int shape = int(pose[at + POSE_SHAPE]);
    double radius = pose[at + POSE_RADIUS];
    return {slot, shape, read_vec<double>(pose, at), read_vec<double>(pose, at + POSE_TRAVEL),
            frame_of(pose[turn], pose[turn + 1], pose[turn + 2], pose[turn + 3]),
            radius, radius * inner_radius[shape], pose[at + POSE_MARGIN] + pose[at + POSE_SWING]};
}

constexpr int MOST_COMPARED = 8;

// What a task keeps off its stack: see workspace.h. Each takes a run of the pairs or proxies.
struct Task {
    static constexpr int WORDS = 2512;  // As in touches.py.
    PartTable table;
    Body a, b;
    Part first, second;
    FacetChoice choice;
    Manifold held[MOST_COMPARED];
    i64 facet_of[MOST_COMPARED];
    Workspace space;

    INLINE static Task& begin(int task, Out<double> memory, const PartTable& table) {
        static_assert(sizeof(Task) <= WORDS * sizeof(double), "A task outgrew its memory");
        Task& own = reinterpret_cast<Task&>(memory[i64(task) * WORDS]);
        own.table = table, own.table.workspace = &own.space;
        return own;
    }
};

INLINE int first_of_task(int task, int tasks, int count) { return int(i64(count) * task / tasks); }

// Either side may be stopped by a third body, so only motion towards the other counts, never motion away.
INLINE bool may_close(double gap, Vector normal, Vector travel_a, Vector travel_b, double slack) {
    return gap < slack + (larger(dot(travel_a, normal), 0.0) + larger(-dot(travel_b, normal), 0.0));
}

INLINE void keep_closing(Manifold& manifold, Vector travel_a, Vector travel_b, double slack) {
    for (int k = 0; k < TOUCH_POINTS; ++k)
        if (manifold.used >> k & 1 && !may_close(manifold.slot[k].gap, manifold.slot[k].normal, travel_a, travel_b, slack)) manifold.used ^= 1 << k;
}

// `claimed` counts the touches and their own proxies, even those beyond the capacity.
struct TouchList {
    int wide, capacity;
    Out<i64> claimed;
    Out<int> names;
    Out<real> records;

    INLINE void write(int plane, i64 touch, Vector first, double fourth, Vector second, double eighth) const {
        real words[TOUCH_WORDS] = {real(first.x), real(first.y), real(first.z), real(fourth), real(second.x), real(second.y), real(second.z), real(eighth)};
        write_record(records, (i64(plane) * capacity + touch) * TOUCH_WORDS, words);
    }

    // Returns the touch, or -1.
    INLINE i64 add(const Manifold& manifold, int a, int b, int image, int part_a, int part_b, bool plain) const {
        if (!manifold.used) return -1;
        i64 touch = atomic_add(&claimed[0], i64(1)), at = touch * NAME_WORDS;
        int proxy = b < 0 || (a < wide) != (b < wide) ? int(atomic_add(&claimed[1], i64(1))) : 0;
        if (touch >= capacity) return -1;
        write_vec(names, at, Vec<int>{a, b, image}), write_vec(names, at + NAME_PROXY, Vec<int>{proxy, part_a, part_b});
        for (int k = 0; k < (plain ? 1 : TOUCH_POINTS); ++k) {
            if (manifold.used >> k & 1) write(k, touch, manifold.slot[k].point, manifold.slot[k].gap, manifold.slot[k].normal, 1);
            else write(k, touch, {}, 0, {}, 0);
        }
        return touch;
    }

    // A belt moves along the surface only.
    INLINE void add_wall(Manifold& manifold, const Body& body, int part, Wall wall, int surface, double step, double dip = 0) const {
        Vector velocity = wall.velocity_at(body.centre), spin = wall.vector(WALL_SPIN) * body.radius, belt = wall.vector(WALL_BELT);
        keep_closing(manifold, body.travel, velocity * step, body.slack + (body.shape ? length(spin) * step : 0));
        bool plain = !body.shape && body.slot >= wide && squared(spin) == 0;
        i64 touch = add(manifold, body.slot, ~surface, 0, part, 0, plain);
        if (touch < 0) return;
        Vector normal = manifold.slot[lowest_bit(manifold.used)].normal;
        velocity = velocity + (belt - normal * dot(belt, normal));
        write(BODY_PLANE, touch, {}, body.inner, {0, dip, double(plain)}, 0);
        write(WALL_PLANE, touch, velocity, spin.x, {spin.y, spin.z, 0}, 0);
    }
};

// A found pair. a is the lower id, so that no rank count changes a manifold.
struct Found {
    int a, b, image;
    bool moves, plain;

    INLINE Found(i64 entry, In<double> pose, int wide) {
        int one = high_index(entry) & SLOT_MASK, two = low_index(entry) & SLOT_MASK;
        i64 first = i64(one) * POSE_WORDS, second = i64(two) * POSE_WORDS;
        int swap = (one ^ two) & -int(pose[second + POSE_ID] < pose[first + POSE_ID]);  // A branch would be unpredictable.
        a = one ^ swap, b = two ^ swap, image = image_of(entry);
        if (image && swap) image = ((image - 1) ^ 1) + 1;
        moves = pose[first + POSE_MOBILITY] + pose[second + POSE_MOBILITY] != 0;
        plain = pose[first + POSE_SHAPE] + pose[second + POSE_SHAPE] == 0 && smaller(one, two) >= wide;
    }
    INLINE Vector apart(const Body& from, const Body& to, In<double> image_sites) const {
        if (!image) return to.centre - from.centre;
        return to.centre - from.centre + read_vec<double>(image_sites, image * SITE_WORDS) + read_vec<double>(image_sites, image * SITE_WORDS + FINE);
    }
};

// Plain touches are found apart from the others, so that their rows fill whole vectors.
KERNEL touch_spheres(int pair, In<i64> pairs, In<double> image_sites, In<double> pose, In<double> inner_radius, int wide,
                     int capacity, Out<i64> claimed, Out<int> names, Out<real> records) {
    Found found(pairs[pair], pose, wide);
    if (!found.moves || !found.plain) return;
    Body a = body_in(found.a, pose, inner_radius), b = body_in(found.b, pose, inner_radius);
    Vector apart = found.apart(a, b, image_sites), normal = unit_or(apart, {1, 0, 0});
    double distance = length(apart), gap = distance - a.radius - b.radius;
    if (!may_close(gap, normal, a.travel, b.travel, a.slack + b.slack)) return;
    face_meeting(normal, gap, distance, b.travel - a.travel);
    TouchList list = {wide, capacity, claimed, names, records};
    i64 touch = list.add({1, {{normal * a.radius, normal, gap}}}, a.slot, b.slot, found.image, 0, 0, true);
    if (touch >= 0) list.write(BODY_PLANE, touch, normal * (a.radius + gap + b.radius), a.inner, {b.inner, 0, 1}, 0);
}

INLINE void touch_parts(const Found& found, In<double> image_sites, double sag, In<double> pose, In<int> part_range,
                        In<double> inner_radius, Task& own, const TouchList& list) {
    const Body &a = own.a = body_in(found.a, pose, inner_radius), &b = own.b = body_in(found.b, pose, inner_radius);
    Vector apart = found.apart(a, b, image_sites);
    double slack = a.slack + b.slack, reach = slack + length(a.travel) + length(b.travel);
    const PartTable& table = own.table;
    for (int i = 0; i < part_range[2 * a.shape + 1]; ++i) {
        const Part& first = own.first = placed_part(table, part_range[2 * a.shape] + i, {}, a.axes, a.radius);
        if (length(apart - first.centre) > first.bound + b.radius + reach) continue;
        for (int j = 0; j < part_range[2 * b.shape + 1]; ++j) {
            const Part& second = own.second = placed_part(table, part_range[2 * b.shape] + j, apart, b.axes, b.radius);
            if (!may_touch(first, second, reach)) continue;
            Manifold& manifold = is_ring(first) || is_ring(second) ? collide_ring(first, second, reach) : collide(first, second, reach);
            keep_closing(manifold, a.travel, b.travel, slack);
            if (!manifold.used || only_grazes(manifold, first, second, b.travel - a.travel, sag)) continue;
            Vector facing = apart;  // Where b's centre is when the points face each other.
            if (first.kind == SPHERE && second.kind == SPHERE) {
                Touch& only = manifold.slot[lowest_bit(manifold.used)];
                face_meeting(only.normal, only.gap, length(second.centre - first.centre), b.travel - a.travel);
                only.point = first.centre + only.normal * first.half.x;
                facing = apart + only.other_point() + only.normal * second.half.x - second.centre;
            }
            i64 touch = list.add(manifold, a.slot, b.slot, found.image, i, j, false);
            if (touch >= 0) list.write(BODY_PLANE, touch, facing, a.inner, {b.inner, 0, 0}, 0);
        }
    }
}

TASK_KERNEL touch_bodies(int task, int tasks, int count, Out<double> memory, In<i64> pairs, In<double> image_sites, double sag,
                         In<double> pose, In<int> part_range, In<double> inner_radius, In<int> part_index,
                         In<double> part_geometry, In<double> vertices, In<double> planes, In<int> face_range,
                         In<int> corners, int wide, int capacity, Out<i64> claimed, Out<int> names, Out<real> records) {
    Task& own = Task::begin(task, memory, {part_index, part_geometry, vertices, planes, face_range, corners});
    for (int pair = first_of_task(task, tasks, count), end = first_of_task(task + 1, tasks, count); pair < end; ++pair) {
        Found found(pairs[pair], pose, wide);
        if (found.moves && !found.plain)
            touch_parts(found, image_sites, sag, pose, part_range, inner_radius, own, {wide, capacity, claimed, names, records});
    }
}

// A body's facets, from wall_search.h.
struct Facets {
    In<int> facets;
    In<double> walls, cell, triangles;
    i64 first, end;

    INLINE int word(i64 facet, int which) const { return facets[facet * FACET_WORDS + which]; }
    INLINE Wall wall(i64 facet) const { return {walls, word(facet, FACET_WALL)}; }
    INLINE bool begins_surface(i64 facet) const {
        for (i64 before = facet - 1; before >= first; --before)
            if (word(before, FACET_SURFACE) == word(facet, FACET_SURFACE)) return false;
        return true;
    }

    // With the surface that `facet` begins.
    INLINE Manifold& manifold(i64 facet, const Body& body, const Part& part, double step) const {
        Wall of = wall(facet);
        Vector from = of.local_point(body.centre, cell), axis = of.to_world(of.vector(WALL_AXIS));
        Vector origin = of.to_world(of.vector(WALL_ORIGIN) - from);
        double travel = (length(of.velocity_at(body.centre)) + length(of.vector(WALL_SPIN)) * body.radius) * step;
        Touches& found = part.workspace().found.restart(part, body.slack + length(body.travel) + travel);
        if (of.kind() == HALF_SPACE) touch_plane(part, origin, axis, found);
        if (of.kind() == REVOLVED) {
            Revolved turned = {origin, axis, of.word(WALL_PROFILE), of.word(WALL_PROFILE + 1), of.word(WALL_PROFILE + 2), of.word(WALL_PROFILE + 3)};
            meet_revolved(part, turned, word(facet, FACET_INDEX), found);
        }
        for (i64 next = facet; of.is_mesh() && next < end; ++next) {
            if (word(next, FACET_SURFACE) != word(facet, FACET_SURFACE)) continue;
            Outline corners = triangle_outline(triangles, word(next, FACET_INDEX), from);
            meet_triangle(part, of.to_world(corners.a), of.to_world(corners.b), of.to_world(corners.c), found);
        }
        return found.manifold();
    }
};

// The first few surfaces hide each other's edges.
INLINE void touch_surfaces(const Facets& near, const Body& body, const Part& part, int number, double step, Task& task,
                           const TouchList& list) {
    Manifold* held = task.held;
    i64* facet_of = task.facet_of;
    int count = 0;
    auto record = [&](Manifold& manifold, i64 facet, int own) {
        for (int k = 0; k < TOUCH_POINTS; ++k)
            for (int other = 0; other < count && manifold.used >> k & 1; ++other)
                if (other != own && hides(held[other], manifold.slot[k], part)) manifold.used ^= 1 << k;
        if (own >= 0) held[own].used = manifold.used;
        list.add_wall(manifold, body, number, near.wall(facet), near.word(facet, FACET_SURFACE), step);
    };
    for (i64 facet = near.first; facet < near.end; ++facet) {
        if (!near.begins_surface(facet)) continue;
        Manifold& manifold = near.manifold(facet, body, part, step);
        if (!manifold.used) continue;
        if (count == MOST_COMPARED) record(manifold, facet, -1);
        else held[count] = manifold, facet_of[count++] = facet;
    }
    for (int own = 0; own < count; ++own) record(task.space.found.chosen = held[own], facet_of[own], own);
}

// A plain sphere meets walls as in any other scene.
INLINE void touch_facets(Task& own, const TouchList& list) {
    FacetChoice& choice = own.choice;
    const Body& body = own.a;
    choice.choose();
    for (int k = 0; k < choice.count; ++k) {
        int facet = choice.taken[k], surface = choice.word(facet, FACET_SURFACE) + choice.proxy_of(k) - choice.word(facet, FACET_FIRST_PROXY);
        Manifold& single = own.held[0];
        single.used = 1, single.slot[0] = {choice.direction(facet) * body.radius, choice.direction(facet), choice.distance(facet) - body.radius};
        list.add_wall(single, body, 0, choice.wall(facet), surface, choice.step, larger(choice.bend(facet), 0.0));
    }
}

// Each body's first proxy finds all its touches.
TASK_KERNEL touch_walls(int task, int tasks, int count, Out<double> memory, In<i64> proxies, In<int> nearby, Out<int> facets,
                        In<float> clearance, Out<double> approaches, In<double> walls, In<double> cell, In<double> triangles,
                        In<float> envelope, double step, In<double> pose, In<int> part_range, In<double> inner_radius,
                        In<int> part_index, In<double> part_geometry, In<double> vertices, In<double> planes,
                        In<int> face_range, In<int> corners, int wide, int capacity, Out<i64> claimed, Out<int> names,
                        Out<real> records) {
    Task& own = Task::begin(task, memory, {part_index, part_geometry, vertices, planes, face_range, corners});
    TouchList list = {wide, capacity, claimed, names, records};
    for (int proxy = first_of_task(task, tasks, count), last = first_of_task(task + 1, tasks, count); proxy < last; ++proxy) {
        int slot = high_index(proxies[proxy]);
        if ((proxy && high_index(proxies[proxy - 1]) == slot) || pose[i64(slot) * POSE_WORDS + POSE_MOBILITY] == 0) continue;
        const Body& body = own.a = body_in(slot, pose, inner_radius);
        i64 first = nearby[i64(slot) * NEARBY_WORDS + NEARBY_FIRST_FACET], end = first + nearby[i64(slot) * NEARBY_WORDS + NEARBY_FACETS];
        if (!body.shape) {
            double moved = length(body.centre - read_vec<double>(envelope, i64(slot) * ENVELOPE_WORDS));
            own.choice = {walls, triangles, cell, clearance, facets, approaches, first, end, body.centre, body.travel * (1 / step),
                          body.radius, step, body.radius + body.slack + length(body.travel), moved};
            touch_facets(own, list);
            continue;
        }
        for (int i = 0; i < part_range[2 * body.shape + 1]; ++i) {
            own.first = placed_part(own.table, part_range[2 * body.shape] + i, {}, body.axes, body.radius);
            touch_surfaces({facets, walls, cell, triangles, first, end}, body, own.first, i, step, own, list);
        }
    }
}
