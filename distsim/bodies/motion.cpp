// Where each body is expected to go in a step, and where it went. Only where they are ORIENTED do bodies have an
// orientation and a shape. Shape 0 is the sphere, whose surface turning does not move.
#include "bodies/forecast.h"
#include "bodies/plane.h"
#include "bodies/rotation.h"

constexpr bool ORIENTED = WITH_MANIFOLDS || WITH_FEW_SHAPES;

// The envelope holds the path of so many `steps`, up to the length `furthest`, and of one at least. Centring it on the
// path halves its growth with speed. `box` holds the periodic origin and periods: a body is moved by whole periods
// until its envelope's centre is inside.
KERNEL enclose(int body, In<double> radius, In<real> motion, In<float> allowance, In<double> acceleration, int stride,
               real step, real steps, real furthest, double skin, int wide, In<double> box, Out<double> position, Out<int> periodic_wraps,
               Out<float> envelope, Tally<1, 0>& widest) {
    Forecast path = forecast(body, radius, motion, allowance, acceleration, stride, step);
    double half = 0.5f * (steps * path.distance > furthest ? larger(furthest / path.distance, real(1)) : steps);
    UNROLL for (int axis = 0; axis < 3 * PERIODIC; ++axis) {
        double within = position[3 * i64(body) + axis] + half * path.travel.along(axis) - box[axis];
        if (box[3 + axis] == 0 || (within >= 0 && within < box[3 + axis])) continue;
        double periods = round_down(within / box[3 + axis]);
        position[3 * i64(body) + axis] -= periods * box[3 + axis];
        periodic_wraps[body] = int(periodic_wraps[body] + i64(periods) * (1 << WRAP_BITS * axis));
    }
    Vec<double> middle = read_vec<double>(position, 3 * i64(body)) + Vec<double>{path.travel.x, path.travel.y, path.travel.z} * half;
    Vec<float> centre = {float(middle.x), float(middle.y), float(middle.z)};
    double rounding = 0x1p-24 * (magnitude(middle.x) + magnitude(middle.y) + magnitude(middle.z));
    if (WITH_FEW_SHAPES && body < wide) {  // Pairs are found with its parts, so it needs room to turn.
        real swing = length(read_vec<real>(motion, i64(body) * MOTION_WORDS + SPIN)) * step;
        skin += clamp(furthest / 2, swing, steps * swing);
    }
    float size = float((radius[body] + half * path.distance + path.margin + skin + rounding) * 1.00001);
    write_vec(envelope, i64(body) * ENVELOPE_WORDS, centre);
    envelope[i64(body) * ENVELOPE_WORDS + 3] = size;
    if (body >= wide) widest.raise(0, size);
}

// How far the solver's velocities take a body's surface from its forecast.
INLINE real forecast_miss(const Forecast& path, i64 body, In<real> motion, In<real> solved, In<int> shape, real step) {
    i64 record = body * MOTION_WORDS;
    Vec<real> travel = read_vec<real>(solved, record) * step;
    real along = dot(travel, path.travel) / larger(path.distance * path.distance, real(1e-30f));
    real swerve = length(travel - path.travel * clamp(along, real(0), real(1)));
    if (!ORIENTED || !shape[body]) return swerve;
    real faster = length(read_vec<real>(solved, record + SPIN)) - length(read_vec<real>(motion, record + SPIN));
    return swerve + larger(faster, real(0)) * step;
}

// The words of a survey's tally, in the order that motion.py reads them.
enum { FASTEST, MISS, DIVERGED_ID };
enum { ENERGY, SQUARED_SPEED, SPEED, BODIES };

// In radii: too little to miss a contact, whatever the forecast. A missed rebound shows sooner.
constexpr float SMALL_TRAVEL = WITH_RESTITUTION ? 0.02f : 0.25f;

#if WITH_MANIFOLDS
using Surveyed = double;
#else
using Surveyed = real;
#endif

// `solved` are the motions at the end of the step, and `mean` those over it.
KERNEL survey(int body, In<double> radius, In<real> motion, In<float> allowance, In<double> acceleration, int stride,
              real step, In<real> solved, In<real> mean, In<i64> id, int first_counted, double grain, In<double> orientation,
              In<int> shape, In<double> inertia, In<double> inner_radius, In<double> mass, double per_mass_unit, Tally<3, 4>& tally) {
    if (body < first_counted) return;
    tally.count(BODIES, 1);
    i64 record = i64(body) * MOTION_WORDS;
    if (solved[record + MOBILITY] == 0) return;
    Vec<Surveyed> velocity = read_vec<Surveyed>(solved, record), spin = read_vec<Surveyed>(solved, record + SPIN);
    Surveyed squared_speed = dot(velocity, velocity), squared_spin = dot(spin, spin);
    if (!(squared_speed + squared_spin < Surveyed(1e12))) return tally.raise(DIVERGED_ID, double(id[body]));
    Surveyed fastest = ORIENTED && shape[body] ? larger(squared_speed, squared_spin) : squared_speed;
    tally.raise(FASTEST, fastest);
    // A large body must not overrun the small ones.
    Surveyed size = Surveyed(smaller(radius[body] * (ORIENTED ? inner_radius[shape[body]] : 1), grain));
    if (WITH_RESTITUTION) {
        Vec<Surveyed> drift = read_vec<Surveyed>(mean, record), turn = read_vec<Surveyed>(mean, record + SPIN);
        fastest = ORIENTED && shape[body] ? larger(dot(drift, drift), dot(turn, turn)) : dot(drift, drift);
    }
    bool strays = fastest * step * step > SMALL_TRAVEL * SMALL_TRAVEL * size * size;
    if (WITH_RESTITUTION && !ORIENTED) {  // Nearly all travel so far, but few end even half a margin from their forecast.
        Vec<real> off = (read_vec<real>(mean, record) - free_velocity(body, motion, acceleration, stride, step)) * step;
        real near = REST_MARGIN / 2 * real(radius[body]);
        strays &= dot(off, off) > near * near;
    }
    if (strays) {
        Forecast path = forecast(body, radius, motion, allowance, acceleration, stride, step);
        tally.raise(MISS, (forecast_miss(path, body, motion, mean, shape, step) - path.margin) / size);
    }
    double half = WITH_FLUID ? 0.5 * mass[body] * per_mass_unit * solved[record + MOBILITY] : 0.5;  // See fluid/drag.cpp.
    if (WITH_MANIFOLDS || (ORIENTED && shape[body])) {
        Vec<double> own = read_turn(orientation, 4 * i64(body)).inverse().apply({spin.x, spin.y, spin.z});
        tally.add(ENERGY, half * (squared_speed + dot(own, read_matrix(inertia, shape[body]) * own)) / solved[record + MOBILITY]);
    } else {
        tally.add(ENERGY, half * (squared_speed / solved[record + MOBILITY] + squared_spin / solved[record + SPIN_MOBILITY]));
    }
    tally.add(SQUARED_SPEED, squared_speed), tally.add(SPEED, square_root(squared_speed));
}

// Sums over the free bodies: the square roots of their speeds; those times the cosine between velocity and
// acceleration; and their number.
KERNEL add_root_speeds(int body, In<real> motion, In<double> acceleration, int stride, int first_counted, Tally<0, 3>& tally) {
    i64 record = i64(body) * MOTION_WORDS;
    if (body < first_counted || motion[record + MOBILITY] == 0) return;
    Vec<double> velocity = read_vec<double>(motion, record), pull = read_vec<double>(acceleration, i64(body) * stride);
    double speed = length(velocity), root = square_root(speed), most = speed * length(pull);
    tally.add(0, root), tally.add(1, most > 0 ? root * dot(velocity, pull) / most : 0), tally.count(2, 1);
}

// Before a step is repeated: allow for where the first attempt went.
KERNEL widen(int body, In<double> radius, In<real> motion, Out<float> allowance, In<double> acceleration, int stride,
             real step, In<real> solved, In<int> shape) {
    Forecast path = forecast(body, radius, motion, allowance, acceleration, stride, step);
    allowance[body] = larger(allowance[body], float(forecast_miss(path, body, motion, solved, shape, step)));
}

// Adding zero clears the sign of a zero, which with manifolds or impacts depends on the rows that shared a vector.
INLINE Vec<double> unsigned_zeros(Vec<double> v) { return WITH_MANIFOLDS || WITH_RESTITUTION ? v + Vec<double>{} : v; }
INLINE Turn unsigned_zeros(Turn q) { return {q.w + 0.0, unsigned_zeros(q.v)}; }

INLINE Vec<double> shifted_centre(i64 body, In<double> position, In<real> shift) {
    return unsigned_zeros(read_vec<double>(position, 3 * body) + read_vec<double>(shift, body * SHIFT_WORDS));
}
// Without manifolds, only the first `turning` bodies have `turns`.
INLINE Turn shifted_orientation(i64 body, In<double> orientation, In<real> shift, In<real> turns, In<double> radius) {
    Vec<double> turn = WITH_MANIFOLDS ? read_vec<double>(shift, body * SHIFT_WORDS + SPIN) : read_vec<double>(turns, body * SHIFT_WORDS);
    return turn_by(turn * (1 / radius[body])) * read_turn(orientation, 4 * body);
}

KERNEL add_shifts(int body, In<double> radius, In<real> shift, In<real> turns, int turning, Out<double> position, Out<double> orientation) {
    write_vec(position, 3 * i64(body), shifted_centre(body, position, shift));
    if (WITH_MANIFOLDS || (ORIENTED && body < turning))
        write_turn(orientation, 4 * i64(body), unsigned_zeros(shifted_orientation(body, orientation, shift, turns, radius)));
}

KERNEL integrate(int body, In<double> radius, In<real> solved, In<real> shift, In<real> turns, int turning, In<double> inertia,
                 double step, Out<double> position, Out<real> motion, Out<float> allowance, Out<double> orientation, In<int> shape) {
    i64 record = i64(body) * MOTION_WORDS;
    Vec<double> velocity = unsigned_zeros(read_vec<double>(solved, record)), spin = read_vec<double>(solved, record + SPIN);
    write_vec(position, 3 * i64(body), shifted_centre(body, position, shift) + velocity * step);
    if (WITH_MANIFOLDS || (ORIENTED && body < turning)) {
        Spinning turned = {shifted_orientation(body, orientation, shift, turns, radius), spin * (1 / radius[body])};
        if (WITH_RESTITUTION && !WITH_PLANE)  // The shift holds the detours of impacts, which must add no energy.
            turned.spin = spin_after_turn(turned, read_turn(orientation, 4 * i64(body)), read_matrix(inertia, shape[body]));
        turned = WITH_PLANE ? spin_steadily(turned, step) : spin_freely(turned, read_matrix(inertia, shape[body]), step);
        write_turn(orientation, 4 * i64(body), unsigned_zeros(turned.orientation));
        spin = turned.spin * radius[body];
    } else if (ORIENTED) {
        Spinning turned = spin_steadily({read_turn(orientation, 4 * i64(body)), spin * (1 / radius[body])}, step);
        write_turn(orientation, 4 * i64(body), unsigned_zeros(turned.orientation));
    }
    write_vec(motion, record, velocity), write_vec(motion, record + SPIN, unsigned_zeros(spin));
    allowance[body] = 0;
}
