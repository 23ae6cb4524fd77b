// The records of bodies that have an orientation. Shape 0 is the sphere, whose surface turning does not move.
#include "bodies/forecast.h"
#include "bodies/plane.h"
#include "bodies/rotation.h"
#include "contacts/manifolds/touch.h"

// The poses from `first_listed` on are of the bodies that begin the `listed` pairs.
KERNEL write_poses(int slot, int first_listed, In<i64> listed, In<double> radius, In<real> motion, In<float> allowance,
                   In<double> acceleration, int stride, real step, In<double> position, In<double> orientation, In<int> shape,
                   In<i64> id, Out<double> pose) {
    int body = slot < first_listed ? slot : high_index(listed[slot - first_listed]);
    Forecast path = forecast(body, radius, motion, allowance, acceleration, stride, step);
    i64 at = i64(slot) * POSE_WORDS, record = i64(body) * MOTION_WORDS;
    write_vec(pose, at, read_vec<double>(position, 3 * i64(body)));
    write_turn(pose, at + POSE_TURN, read_turn(orientation, 4 * i64(body)));
    write_vec(pose, at + POSE_TRAVEL, path.travel);
    pose[at + POSE_RADIUS] = radius[body], pose[at + POSE_MARGIN] = path.margin;
    pose[at + POSE_SWING] = shape[body] ? length(read_vec<real>(motion, record + SPIN)) * step : 0;
    pose[at + POSE_SHAPE] = shape[body], pose[at + POSE_MOBILITY] = motion[record + MOBILITY], pose[at + POSE_ID] = double(id[body]);
}

KERNEL fill_motions(int body, In<double> radius, In<real> motion, In<float> allowance, In<double> acceleration, int stride,
                    real step, Out<real> free_motion) {
    write_free_motion(body, forecast(body, radius, motion, allowance, acceleration, stride, step), motion, free_motion);
}

// For bodies and ghosts.
KERNEL fill_slots(int slot, In<double> pose, In<double> inverse_inertia, Out<real> site, Out<real> shift, Out<real> inertia) {
    i64 at = i64(slot) * POSE_WORDS, record = i64(slot) * INERTIA_WORDS;
    double mobility = pose[at + POSE_MOBILITY];
    write_site(site, slot, read_vec<double>(pose, at), pose[at + POSE_RADIUS], 0);
    for (int word = 0; word < SHIFT_WORDS; ++word) shift[i64(slot) * SHIFT_WORDS + word] = 0;
    Matrix own = read_matrix(inverse_inertia, i64(pose[at + POSE_SHAPE]));
    Turn back = pose[at + POSE_SHAPE] ? read_turn(pose, at + POSE_TURN).inverse() : Turn{1, {}};
    Vec<double> x = back.apply({1, 0, 0}), y = back.apply({0, 1, 0}), z = back.apply({0, 0, 1});
    if (WITH_PLANE) {  // The moment about the normal serves for every axis, so that no impulse tilts the body.
        Vec<double> normal = ACROSS == 0 ? x : ACROSS == 1 ? y : z;
        double inverse = 1 / dot(normal, own.solve(normal));
        x = {1, 0, 0}, y = {0, 1, 0}, z = {0, 0, 1}, own = {x * inverse, y * inverse, z * inverse};
    }
    write_vec(inertia, record, Vec<double>{dot(x, own * x), dot(y, own * y), dot(z, own * z)} * mobility);
    write_vec(inertia, record + 3, Vec<double>{dot(y, own * x), dot(z, own * x), dot(z, own * y)} * mobility);
    inertia[record + INERTIA_MOBILITY] = real(mobility), inertia[record + INERTIA_RADIUS] = real(pose[at + POSE_RADIUS]);
}
