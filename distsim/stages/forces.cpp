// Forces on bodies, apart from gravity, contacts and joints. forces.py declares each.
#include "bodies/plane.h"
#include "bodies/records.h"
#include "bodies/rotation.h"

constexpr int LOAD_WORDS = 6, TORQUE = 3;  // load: a force (N), and a torque (N m) about the centre of mass.

constexpr double MOVING = 0.01;  // radii a step

KERNEL add_held_force(int body, In<double> held_force, Out<double> load) {
    for (int axis = 0; axis < 3; ++axis) load[i64(body) * LOAD_WORDS + axis] += held_force[3 * i64(body) + axis];
}

KERNEL add_held_torque(int body, In<double> held_torque, Out<double> load) {
    for (int axis = 0; axis < 3; ++axis) load[i64(body) * LOAD_WORDS + TORQUE + axis] += held_torque[3 * i64(body) + axis];
}

// Turns the loads and gravity into the step's acceleration and free motion.
// Maxima, squared and in a body's radii or grains' diameters: how far that takes it from its forecast, and the
// acceleration of one that moves.
KERNEL accelerate(int body, In<double> load, In<double> gravity, double per_mass_unit, In<double> radius, In<real> motion,
                  In<real> inertia, int wide, real step, double grain, Out<double> acceleration, Out<real> free_motion,
                  Tally<2, 0>& squares) {
    i64 record = i64(body) * MOTION_WORDS, at = i64(body) * ACCELERATION_WORDS;
    if (motion[record + MOBILITY] == 0) return;
    Vec<double> force = in_plane(read_vec<double>(load, i64(body) * LOAD_WORDS)) * per_mass_unit;
    Vec<double> moment = about_normal(read_vec<double>(load, i64(body) * LOAD_WORDS + TORQUE)) * (per_mass_unit / radius[body]);
    double tensor[6];
    bool has_tensor = WITH_MANIFOLDS || (WITH_FEW_SHAPES && body < wide);
    UNROLL for (int word = 0; word < 6; ++word) tensor[word] = has_tensor ? inertia[i64(body) * INERTIA_WORDS + word] : 0;
    Vec<double> linear = read_vec<double>(gravity, 0) + force * double(motion[record + MOBILITY]);
    Vec<double> angular = has_tensor ? symmetric_times(tensor, moment) : moment * double(motion[record + SPIN_MOBILITY]);
    Vec<double> change = (linear - read_vec<double>(acceleration, at)) * (double(step) * step / smaller(radius[body], grain));
    squares.raise(0, dot(change, change));
    double size = smaller(radius[body], grain), travel = length(read_vec<double>(motion, record)) * step;
    if (travel > MOVING * size) squares.raise(1, dot(linear, linear) / (size * size));
    write_vec(acceleration, at, linear), write_vec(acceleration, at + SPIN, angular);
    write_vec(free_motion, record, read_vec<real>(motion, record) + read_vec<real>(acceleration, at) * step);
    write_vec(free_motion, record + SPIN, read_vec<real>(motion, record + SPIN) + read_vec<real>(acceleration, at + SPIN) * step);
}
