// A few wide shapes among spheres: see shapes.py.
//
// An entry is (body, source), as in proxies.cpp, with the `parts` that it joins. Those of slabs' spheres come first.
// Then each manifold that wide bodies may have takes one for each of its points, and two proxies for each.
#include "bodies/forecast.h"
#include "bodies/rotation.h"
#include "collision/balls.h"
#include "collision/shapes/part.h"
#include "contacts/manifolds/touch.h"

constexpr int PART_SHIFT = 16;  // As in shapes.py.

// Each sphere with each part whose box its envelope may meet, while the part's body keeps to its own.
KERNEL find_near_parts(int entry, int count, int wide, In<float> envelope, In<double> radius, In<int> shape, In<double> orientations,
                       In<int> part_range, In<int> part_index, In<double> part_geometry, List& found) {
    if (entry % LANES) return;  // So many spheres share the placing of each part.
    PartTable table = {part_index, part_geometry};
    for (int other = 0; other < wide; ++other) {
        Vector apart[LANES];
        double reach[LANES];
        int near[LANES], held = 0;
        for (int body = wide + entry; body < wide + smaller(entry + LANES, count); ++body) {
            Vector offset = read_vec<double>(envelope, i64(body) * ENVELOPE_WORDS) - read_vec<double>(envelope, other * ENVELOPE_WORDS);
            double both = double(envelope[i64(body) * ENVELOPE_WORDS + 3]) + envelope[other * ENVELOPE_WORDS + 3];
            if (squared(offset) >= both * both) continue;
            apart[held] = read_turn(orientations, 4 * other).inverse().apply(offset), reach[held] = both - radius[other], near[held++] = body;
        }
        for (int k = 0; held && k < part_range[2 * shape[other] + 1]; ++k) {
            Part part = placed_part(table, part_range[2 * shape[other]] + k, {}, frame_of(1, 0, 0, 0), radius[other]);
            for (int at = 0; at < held; ++at) {
                Vector out = absolute(part.to_local(apart[at])) - box_around(part);
                out = out + absolute(out);  // Twice its positive part, with no branch.
                if (squared(out) < 4 * (reach[at] * reach[at])) found.append(join_indices(near[at], k << PART_SHIFT | other));
            }
        }
    }
}

// How far a shape's surface leaves the room that its envelope gave it, with its turn since that was made.
KERNEL measure_escapes(int body, In<double> radius, In<real> motion, In<float> allowance, In<double> acceleration, int stride,
                       real step, In<double> position, In<double> orientation, In<int> shape, In<float> envelope,
                       In<double> orientations, Tally<1, 0>& escape) {
    if (!shape[body]) return;
    Forecast path = forecast(body, radius, motion, allowance, acceleration, stride, step);
    Vector start = read_vec<double>(position, 3 * body) - read_vec<double>(envelope, body * ENVELOPE_WORDS);
    Vector end = start + Vector{path.travel.x, path.travel.y, path.travel.z};
    double turned = 2 * length((read_turn(orientation, 4 * body) * read_turn(orientations, 4 * body).inverse()).v) * radius[body];
    double swing = length(read_vec<double>(motion, body * MOTION_WORDS + SPIN)) * step;
    double room = envelope[body * ENVELOPE_WORDS + 3] - radius[body] - path.margin;
    escape.raise(0, larger(length(start), length(end)) + turned + swing - room);
}

KERNEL add_parts_to_key(int entry, In<i64> parts, int of_spheres, Out<u64> key) {
    int point = entry < of_spheres ? 0 : (entry - of_spheres) % TOUCH_POINTS;
    key[entry] = scramble(key[entry] + parts[entry] + (point << PART_SHIFT));
}

// Each entry of a sphere has a pose of its own, after the wide bodies'.
KERNEL match_touches(int touch, In<int> names, In<i64> entries, In<i64> parts, int wide, int of_spheres, int count, Out<int> touch_of) {
    i64 at = i64(touch) * NAME_WORDS;
    int a = names[at + NAME_A], b = names[at + NAME_B], own = larger(a, b) - wide;
    i64 touching = join_indices(names[at + NAME_PARTS], names[at + NAME_PARTS + 1]);
    if (own >= 0 && parts[own] == names[at + NAME_PARTS + (a >= wide)]) touch_of[own] = touch;
    for (int entry = of_spheres; own < 0 && entry < count; ++entry)
        if (entries[entry] == join_indices(a, b) && parts[entry] == touching) touch_of[entry] = touch;
}

// A wide body has two clouds of balls: those that face the slabs' spheres, and the rest.
// sums, for each cloud: the weights of its balls, their first moment, and their inertia as in symmetric_times.
constexpr int CLOUD_WORDS = 10, CLOUD_MOMENT = 1, CLOUD_INERTIA = 4;
constexpr double SPIN_OF_BALL = 2.5;  // mass * radius^2 / inertia

INLINE Vector times_inertia(In<real> inertia, int body, Vector moment) {
    double tensor[6];
    UNROLL for (int word = 0; word < 6; ++word) tensor[word] = inertia[body * INERTIA_WORDS + word];
    return symmetric_times(tensor, moment);
}

struct Balls {
    int first_proxy, cloud;
    In<double> pose;
    In<real> inertia;
    Out<real> balls, share, site, motion, shift;
    Out<i64> sums;

    INLINE void clear(i64 proxy) const {
        i64 slot = first_proxy + proxy;
        for (int word = 0; word < 8; ++word) site[slot * SITE_WORDS + word] = real(-1e9f), motion[slot * MOTION_WORDS + word] = 0;
        for (int word = 0; word < 4; ++word) shift[slot * SHIFT_WORDS + word] = 0, balls[proxy * BALL_WORDS + word] = 0;
    }
    INLINE void describe(i64 proxy, int body, Vector offset, double size) const {
        double per_radius = 1 / pose[body * POSE_WORDS + POSE_RADIUS];
        write_vec(balls, proxy * BALL_WORDS, offset * per_radius), balls[proxy * BALL_WORDS + BALL_SIZE] = real(size * per_radius);
    }

    // Until `split_masses`, its mobility is its weight, and its share the whole body's mobility along the normal.
    INLINE void place(i64 proxy, int body, Vector centre, Vector offset, double size, Vector normal, double faced) const {
        write_site(site, first_proxy + proxy, centre, size, SHAPE_MARGIN);
        describe(proxy, body, offset, size);
        Vector c = read_vec<double>(balls, proxy * BALL_WORDS), lever = cross(c, normal);
        double own = pose[body * POSE_WORDS + POSE_MOBILITY], inner = balls[proxy * BALL_WORDS + BALL_SIZE];
        double weight = real(proxy_weight(own, faced)), all = squared(c) + inner * inner / SPIN_OF_BALL;
        motion[(first_proxy + proxy) * MOTION_WORDS + MOBILITY] = real(weight);
        share[proxy] = real(own + dot(lever, times_inertia(inertia, body, lever)));
        double terms[CLOUD_WORDS] = {1, c.x, c.y, c.z, all - c.x * c.x, all - c.y * c.y, all - c.z * c.z, -c.x * c.y, -c.x * c.z, -c.y * c.z};
        UNROLL for (int word = 0; word < CLOUD_WORDS; ++word) add_to_sum(sums, (2 * body + cloud) * CLOUD_WORDS + word, weight * terms[word]);
    }
};

// Entry 0 has the proxy `first`. `touches` has planes of `plane` words.
KERNEL place_balls(int entry, In<int> touch_of, In<int> names, In<real> touches, i64 plane, int wide, int first, int of_spheres,
                   int doubled, int first_proxy, In<double> pose, In<real> inertia, Out<real> balls, Out<real> site,
                   Out<real> share, Out<real> motion, Out<real> shift, Out<i64> sums) {
    bool twice = entry >= of_spheres;
    Balls out = {first_proxy, twice, pose, inertia, balls, share, site, motion, shift, sums};
    i64 touch = touch_of[entry], of_b = first + entry, of_a = of_b + twice * doubled, record = touch * TOUCH_WORDS;
    i64 point = record + twice * ((entry - of_spheres) % TOUCH_POINTS) * plane, both = record + BODY_PLANE * plane;
    out.clear(of_a), out.clear(of_b);
    if (touch < 0 || touches[point + TOUCH_USED] == 0) return;
    int a = names[touch * NAME_WORDS + NAME_A], b = names[touch * NAME_WORDS + NAME_B];
    double size_a = touches[both + INNER_A], size_b = b < 0 ? size_a : touches[both + INNER_B];
    double apart = larger(size_a + size_b + touches[point + TOUCH_GAP], 0.1 * smaller(size_a, size_b));  // Or the normal would flip.
    Vector normal = read_vec<double>(touches, point + TOUCH_NORMAL), offset = read_vec<double>(touches, point) - normal * size_a;
    Vector centre = read_vec<double>(pose, i64(b >= wide ? b : a) * POSE_WORDS) + (b >= wide ? normal * -apart : a < wide ? offset : Vector{});
    if (a < wide) out.place(of_a, a, centre, offset, size_a, normal, b < 0 ? 0 : pose[i64(b) * POSE_WORDS + POSE_MOBILITY]);
    if (b >= 0 && b < wide) {
        offset = offset + normal * apart - read_vec<double>(touches, both);
        out.place(of_b, b, centre + normal * apart, offset, size_b, normal, pose[i64(a) * POSE_WORDS + POSE_MOBILITY]);
    }
    if (b >= 0) return;
    i64 slot = first_proxy + of_b, wall = record + WALL_PLANE * plane;
    Vector spin = read_vec<double>(touches, wall + SPIN) * (1 / pose[a * POSE_WORDS + POSE_RADIUS]);
    write_site(site, slot, centre + normal * apart, size_b, -touches[both + DIP]);
    write_vec(motion, slot * MOTION_WORDS, read_vec<double>(touches, wall) + cross(spin, offset + normal * (size_a + size_b)));
    write_vec(motion, slot * MOTION_WORDS + SPIN, spin * size_b);
    out.describe(of_b, a, offset, size_a);
}

INLINE Matrix operator*(const Matrix& a, const Matrix& b) { return {a * b.x, a * b.y, a * b.z}; }

// At most 7% above the largest eigenvalue, for a matrix that has no negative ones.
INLINE double eigenvalue_bound(Matrix m) {
    UNROLL for (int k = 0; k < 4; ++k) m = m * m;
    return square_root(square_root(square_root(square_root(larger(m.x.x + m.y.y + m.z.z, 0.0)))));
}

// The mobility of a ball of unit weight, such that in no rigid motion the balls have more energy than their body.
// Where it has both clouds, each gets half.
KERNEL weigh_clouds(int index, In<i64> sums, In<real> inertia, Out<double> mobility) {
    int body = index / 2, clouds = 1 + (read_sum(sums, (index ^ 1) * CLOUD_WORDS) > 0);
    double own = inertia[body * INERTIA_WORDS + INERTIA_MOBILITY], cloud[CLOUD_WORDS];
    UNROLL for (int word = 0; word < CLOUD_WORDS; ++word) cloud[word] = read_sum(sums, index * CLOUD_WORDS + word);
    Vector moment = {cloud[CLOUD_MOMENT], cloud[CLOUD_MOMENT + 1], cloud[CLOUD_MOMENT + 2]};
    auto turned = [&](Vector axis) { return times_inertia(inertia, body, symmetric_times(cloud + CLOUD_INERTIA, axis)); };
    auto coupled = [&](Vector axis) { return times_inertia(inertia, body, cross(moment, cross(axis, moment))) * own; };
    double moving = own * cloud[0], turning = eigenvalue_bound({turned({1, 0, 0}), turned({0, 1, 0}), turned({0, 0, 1})});
    double half = (moving - turning) / 2, coupling = eigenvalue_bound({coupled({1, 0, 0}), coupled({0, 1, 0}), coupled({0, 0, 1})});
    mobility[index] = clouds * ((moving + turning) / 2 + square_root(half * half + coupling));
}

KERNEL split_masses(int proxy, In<int> link, In<double> mobility, int first_doubled, int first_proxy, Out<real> share,
                    Out<real> motion, Out<real> shift) {
    int source = link[i64(proxy) * LINK_WORDS + LINK_SOURCE];
    i64 slot = first_proxy + proxy, at = slot * MOTION_WORDS;
    if (source < 0 || motion[at + MOBILITY] == 0) return;
    real own = real(mobility[2 * source + (proxy >= first_doubled)] / motion[at + MOBILITY]);
    motion[at + MOBILITY] = shift[slot * SHIFT_WORDS + SHIFT_MOBILITY] = own, motion[at + SPIN_MOBILITY] = own * real(SPIN_OF_BALL);
    if (own > 0) share[proxy] /= own;
}

// Records of motions have 8 `words`. Those of shifts have 4, and a body's turn is in its slot after `first_turn`.
INLINE i64 spin_word(int body, int words, int first_turn) { return words == MOTION_WORDS ? body * words + SPIN : i64(first_turn + body) * words; }

struct Carried {
    Vec<real> offset, velocity, spin;
    real size;

    INLINE Carried(i64 proxy, int body, In<real> balls, int words, int first_turn, In<real> records) {
        Vec<real> whole = read_vec<real>(records, spin_word(body, words, first_turn));
        offset = read_vec<real>(balls, proxy * BALL_WORDS), size = balls[proxy * BALL_WORDS + BALL_SIZE];
        velocity = read_vec<real>(records, body * words) + cross(whole, offset), spin = whole * size;
    }
};

// Each ball starts a sweep as a part of its body. The slots of the turns move with the spins.
KERNEL spread(int entry, int first, In<int> link, In<real> balls, int first_proxy, int first_turn, int words, int moving, Out<real> records) {
    int proxy = first + entry;
    i64 slot = first_proxy + proxy, at = slot * words;
    if (slot >= first_turn) return write_vec(records, at, read_vec<real>(records, spin_word(int(slot - first_turn), words, first_turn)));
    int source = link[i64(proxy) * LINK_WORDS + LINK_SOURCE];
    if (source < 0) return;
    Carried ball(proxy, source, balls, words, first_turn, records);
    write_vec(records, at, ball.velocity);
    if (moving > SPIN) write_vec(records, at + SPIN, ball.spin);
    for (int word = MOBILITY; word < moving; ++word) records[at + word] = records[source * words + word];
}

// The body then takes the impulses and moments that changed them.
KERNEL add_changes(int entry, int first, In<int> link, In<real> balls, int first_proxy, int first_turn, int words, int moving,
                   In<real> records, In<real> motion, In<real> inertia, Out<i64> changes) {
    int proxy = first + entry, source = link[i64(proxy) * LINK_WORDS + LINK_SOURCE];
    i64 slot = first_proxy + proxy, at = slot * words;
    if (source < 0 || motion[slot * MOTION_WORDS + MOBILITY] == 0) return;
    Carried ball(proxy, source, balls, words, first_turn, records);
    auto is_kept = [&](int word, Vec<real> from) {
        return (records[at + word] == from.x) & (records[at + word + 1] == from.y) & (records[at + word + 2] == from.z);
    };
    if (moving <= MOBILITY && is_kept(0, ball.velocity) && (moving <= SPIN || is_kept(SPIN, ball.spin))) return;  // Most bear no load.
    auto change = [&](int word, Vec<real> from) { return read_vec<double>(records, at + word) - Vector{from.x, from.y, from.z}; };
    double mass = 1.0 / motion[slot * MOTION_WORDS + MOBILITY], own = inertia[source * INERTIA_WORDS + INERTIA_MOBILITY];
    Vector impulse = change(0, ball.velocity) * mass, moment = cross({ball.offset.x, ball.offset.y, ball.offset.z}, impulse);
    if (moving > SPIN) moment = moment + change(SPIN, ball.spin) * (ball.size / double(motion[slot * MOTION_WORDS + SPIN_MOBILITY]));
    auto add = [&](int word, double term) { if (term != 0) add_to_sum(changes, source * MOTION_WORDS + word, term); };
    Vector spin = times_inertia(inertia, source, moment);
    UNROLL for (int axis = 0; axis < 3; ++axis) add(axis, impulse.along(axis) * own), add(SPIN + axis, spin.along(axis));
    for (int word = MOBILITY; word < moving; ++word) add(word, (double(records[at + word]) - records[source * words + word]) * mass * own);
}

KERNEL apply_changes(int body, int first_turn, int words, Out<real> records, Out<i64> changes) {
    for (int word = 0; word < (words == MOTION_WORDS ? words : MOBILITY); ++word) {
        i64 at = word < SPIN ? body * words + word : spin_word(body, words, first_turn) + word - SPIN, sum = body * MOTION_WORDS + word;
        records[at] = real(records[at] + read_sum(changes, sum));
        changes[2 * sum] = changes[2 * sum + 1] = 0;
    }
}
