// bodies/motion.cpp for bodies that have an orientation. Shape 0 is the sphere, which turning does not move.
#include "bodies/forecast.h"
#include "bodies/plane.h"
#include "bodies/survey.h"
#include "contacts/manifolds/records.h"

KERNEL write_poses(int body, In<double> radius, In<real> motion, In<float> allowance, real gx, real gy, real gz, real step,
                   In<double> position, In<double> orientation, In<int> shape, In<i64> id, Out<double> pose) {
    Forecast path = forecast(body, motion, radius, allowance, {gx, gy, gz}, step);
    i64 at = i64(body) * POSE_WORDS, record = i64(body) * MOTION_WORDS;
    write_vec(pose, at, read_vec<double>(position, 3 * i64(body)));
    write_turn(pose, at + POSE_TURN, read_turn(orientation, 4 * i64(body)));
    write_vec(pose, at + POSE_TRAVEL, path.travel);
    pose[at + POSE_RADIUS] = radius[body], pose[at + POSE_MARGIN] = path.margin;
    pose[at + POSE_SWING] = shape[body] ? length(read_vec<real>(motion, record + SPIN)) * step : 0;
    pose[at + POSE_SHAPE] = shape[body], pose[at + POSE_MOBILITY] = motion[record + MOBILITY], pose[at + POSE_ID] = double(id[body]);
}

KERNEL fall(int body, In<double> radius, In<real> motion, In<float> allowance, real gx, real gy, real gz, real step,
            Out<real> free_motion) {
    i64 record = i64(body) * MOTION_WORDS;
    write_vec(free_motion, record, forecast(body, motion, radius, allowance, {gx, gy, gz}, step).velocity);
    for (int word = SPIN; word < MOTION_WORDS; ++word) free_motion[record + word] = motion[record + word];
}

// For bodies and ghosts.
KERNEL fill_slots(int slot, In<double> pose, In<double> inverse_inertia, Out<real> site, Out<real> shift, Out<real> inertia) {
    i64 at = i64(slot) * POSE_WORDS, record = i64(slot) * INERTIA_WORDS;
    double mobility = pose[at + POSE_MOBILITY];
    write_site(site, slot, read_vec<double>(pose, at), pose[at + POSE_RADIUS], 0);
    for (int word = 0; word < TURNED_SHIFT_WORDS; ++word) shift[i64(slot) * TURNED_SHIFT_WORDS + word] = 0;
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

// How far the solver's velocities take a body's surface from its forecast.
INLINE real miss(const Forecast& path, i64 body, In<real> motion, In<real> solved, bool round, real step) {
    i64 record = body * MOTION_WORDS;
    real faster = length(read_vec<real>(solved, record + SPIN)) - length(read_vec<real>(motion, record + SPIN));
    return swerve(path, read_vec<real>(solved, record) * step) + (round ? 0 : larger(faster, real(0)) * step);
}

KERNEL survey(int body, In<i64> id, In<double> radius, In<real> motion, In<float> allowance, real gx, real gy, real gz,
              real step, In<real> solved, int first_counted, double grain, In<double> orientation, In<int> shape,
              In<double> inertia, In<double> inner_radius, Tally<3, 4>& tally) {
    if (body < first_counted) return;
    tally.count(BODIES, 1);
    i64 record = i64(body) * MOTION_WORDS;
    if (solved[record + MOBILITY] == 0) return;
    Vec<double> velocity = read_vec<double>(solved, record), spin = read_vec<double>(solved, record + SPIN);
    double squared_speed = dot(velocity, velocity), squared_spin = dot(spin, spin);
    if (!(squared_speed + squared_spin < 1e12)) return tally.raise(DIVERGED_ID, double(id[body]));
    Forecast path = forecast(body, motion, radius, allowance, {gx, gy, gz}, step);
    tally.raise(FASTEST, shape[body] ? larger(squared_speed, squared_spin) : squared_speed);
    double size = smaller(radius[body] * inner_radius[shape[body]], grain);  // A large body must not overrun the small ones.
    if (larger(squared_speed, squared_spin) * step * step > SMALL_TRAVEL * SMALL_TRAVEL * size * size)
        tally.raise(SURPRISE, (miss(path, body, motion, solved, !shape[body], step) - path.margin) / size);
    spin = read_turn(orientation, 4 * i64(body)).inverse().apply(spin);
    tally.add(ENERGY, 0.5 * (squared_speed + dot(spin, read_matrix(inertia, shape[body]) * spin)) / solved[record + MOBILITY]);
    tally.add(SQUARED_SPEED, squared_speed), tally.add(SPEED, square_root(squared_speed));
}

// Adding zero clears the sign of a zero, which depends on the rows that shared a vector.
KERNEL integrate(int body, In<double> pose, In<real> solved, In<real> shift, In<double> inertia, double step,
                 Out<double> position, Out<double> orientation, Out<real> motion, Out<float> allowance) {
    i64 record = i64(body) * MOTION_WORDS;
    Placed from = placed(body, pose, shift);
    Vec<double> zero = {}, velocity = read_vec<double>(solved, record) + zero;
    Spinning turned = {from.orientation, read_vec<double>(solved, record + SPIN) * (1 / from.radius)};
    if (WITH_PLANE) turned = spin_steadily(turned, step);
    else turned = spin_freely(turned, read_matrix(inertia, i64(pose[i64(body) * POSE_WORDS + POSE_SHAPE])), step);
    write_vec(position, 3 * i64(body), from.centre + velocity * step);
    write_turn(orientation, 4 * i64(body), {turned.orientation.w + 0.0, turned.orientation.v + zero});
    write_vec(motion, record, velocity), write_vec(motion, record + SPIN, turned.spin * from.radius + zero);
    allowance[body] = 0;
}

KERNEL add_shifts(int body, In<double> pose, In<real> shift, Out<double> position, Out<double> orientation) {
    Placed now = placed(body, pose, shift);
    Vec<double> zero = {};
    write_vec(position, 3 * i64(body), now.centre + zero);
    write_turn(orientation, 4 * i64(body), {now.orientation.w + 0.0, now.orientation.v + zero});
}

KERNEL widen(int body, In<double> radius, In<real> motion, real gx, real gy, real gz, real step, In<real> solved,
             In<int> shape, Out<float> allowance) {
    Forecast path = forecast(body, motion, radius, allowance, {gx, gy, gz}, step);
    allowance[body] = larger(allowance[body], float(miss(path, body, motion, solved, !shape[body], step)));
}
