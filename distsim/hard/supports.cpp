// Gauss–Seidel over the contacts of a few wide shapes with walls and each other, on the whole bodies. A sweep solves
// them on their balls, all at once, which is so slow that a shape would slip at the start, and creep under the coarse
// correction.
#include "bodies/rotation.h"
#include "collision/balls.h"
#include "contacts/rows.h"
#include "laws/cone.h"

constexpr int MOST_PASSES = 64;
using Real3 = Vec<real>;

// One end of a row: a wide body, or a wall's proxy, which nothing moves. Lengths are in its radii.
struct Support {
    Out<real> motion;
    i64 at;
    Real3 arm;
    real own = 0, tensor[6] = {}, size = 1;

    INLINE Support(int slot, Real3 outward, In<int> link, In<real> balls, int first_proxy, In<real> inertia, Out<real> motion)
        : motion(motion), at(i64(slot) * MOTION_WORDS), arm(outward) {
        i64 proxy = slot - first_proxy, body = link[proxy * LINK_WORDS + LINK_SOURCE];
        if (body < 0) return;
        at = body * MOTION_WORDS, own = motion[at + MOBILITY], size = balls[proxy * BALL_WORDS + BALL_SIZE];
        arm = read_vec<real>(balls, proxy * BALL_WORDS) + outward * size;
        UNROLL for (int word = 0; word < 6; ++word) tensor[word] = inertia[body * INERTIA_WORDS + word];
    }
    INLINE Real3 spin() const { return read_vec<real>(motion, at + SPIN); }
    INLINE Real3 velocity() const { return read_vec<real>(motion, at) + cross(spin(), arm); }
    INLINE real turning(Real3 along) const { return dot(cross(arm, along), symmetric_times(tensor, cross(arm, along))); }
    INLINE real across(Real3 normal) const { return own + turning({1, 0, 0}) + turning({0, 1, 0}) + turning({0, 0, 1}) - turning(normal); }
    INLINE real rolling(real lever) const { return (tensor[0] + tensor[1] + tensor[2]) * lever * lever; }
    INLINE void twist(Real3 moment) const { if (own > 0) write_vec(motion, at + SPIN, spin() + symmetric_times(tensor, moment)); }
    INLINE void push(Real3 impulse) const {
        if (own > 0) write_vec(motion, at, read_vec<real>(motion, at) + impulse * own), twist(cross(arm, impulse));
    }
};

// The last sweep's impulses change alike, so that the change does not become momentum.
INLINE Real3 replace_impulse(int row, int field, Real3 next, Out<real> impulse, Out<real> previous) {
    Real3 change = next - read_row_vec<real, IMPULSE_FIELDS>(impulse, row, field);
    UNROLL for (int axis = 0; axis < 3; ++axis) {
        i64 at = tiled<IMPULSE_FIELDS>(row, field + axis);
        impulse[at] = next.along(axis), previous[at] += change.along(axis);
    }
    return change;
}

// It stops after a pass that changes no contact's velocity by `enough`.
TASK_KERNEL solve_supports(int only, int count, In<int> pairs, In<int> row_of_pair, In<int> ends, In<real> geometry, In<int> link,
                           In<real> balls, int first_proxy, In<real> inertia, real per_step, real enough, Out<real> motion,
                           Out<real> impulse, Out<real> previous) {
    for (int turn = 0, unsettled = -1; turn < MOST_PASSES * count && turn <= unsettled + count; ++turn) {
        int row = row_of_pair[pairs[turn % count]];
        if (!row) continue;
        auto field = [&](int which) { return geometry[tiled<GEOMETRY_FIELDS>(row, which)]; };
        Real3 normal = read_row_vec<real, GEOMETRY_FIELDS>(geometry, row, NORMAL);
        Support a(ends[tiled<END_FIELDS>(row, 0)], normal, link, balls, first_proxy, inertia, motion);
        Support b(ends[tiled<END_FIELDS>(row, 1)], normal * real(-1), link, balls, first_proxy, inertia, motion);
        real along = a.own + a.turning(normal) + b.own + b.turning(normal), across = a.across(normal) + b.across(normal);
        Real3 applied = read_row_vec<real, IMPULSE_FIELDS>(impulse, row, PUSH), velocity = b.velocity() - a.velocity();
        real wanted = dot(applied, normal) - (dot(velocity, normal) + (larger(field(GAP), real(0)) + field(LEEWAY)) * per_step) / along;
        Real3 stopping = applied - velocity * (1 / across);
        stopping = stopping - normal * dot(stopping, normal);
        InCone<real> next = project_on_cone(wanted, stopping, length(stopping), field(FRICTION), RELAXED_FRICTION, along, across);
        Real3 change = replace_impulse(row, PUSH, normal * next.load + next.tangential, impulse, previous);
        a.push(change * real(-1)), b.push(change);
        if (length(change) * along > enough) unsettled = turn;
        if (!WITH_ROLLING) continue;
        real lever_a = a.size * field(CURVATURE), lever_b = b.size * field(CURVATURE + 1);
        real mobility = a.rolling(lever_a) + b.rolling(lever_b);
        stopping = read_row_vec<real, IMPULSE_FIELDS>(impulse, row, TWIST) - (b.spin() * lever_b - a.spin() * lever_a) * (1 / mobility);
        Real3 twist = limit_twist(stopping, normal, field(ROLLING_FRICTION) * next.load, field(SPINNING_FRICTION) * next.load);
        change = replace_impulse(row, TWIST, twist, impulse, previous);
        a.twist(change * -lever_a), b.twist(change * lever_b);
        if (length(change) * mobility > enough) unsettled = turn;
    }
}
