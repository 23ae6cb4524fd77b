// Where each body is expected to go in a step, and where it went.
#include "bodies/forecast.h"
#include "bodies/survey.h"

// Centring the envelope on the path halves its growth with speed. `box` holds the periodic origin and
// periods: a body is moved by whole periods until its envelope's centre is inside.
KERNEL enclose(int body, In<double> radius, In<real> motion, In<float> allowance, real gx, real gy, real gz, real step,
               double skin, int wide, In<double> box, Out<double> position, Out<int> periodic_wraps,
               Out<float> envelope, Tally<1, 0>& widest) {
    Forecast path = forecast(body, motion, radius, allowance, {gx, gy, gz}, step);
    for (int axis = 0; axis < 3 * PERIODIC; ++axis) {
        if (box[3 + axis] == 0) continue;
        double periods = round_down((position[3 * i64(body) + axis] + 0.5 * path.travel.along(axis) - box[axis]) / box[3 + axis]);
        position[3 * i64(body) + axis] -= periods * box[3 + axis];
        periodic_wraps[body] = int(periodic_wraps[body] + i64(periods) * (1 << WRAP_BITS * axis));
    }
    Vec<double> middle = read_vec<double>(position, 3 * i64(body)) + Vec<double>{path.travel.x, path.travel.y, path.travel.z} * 0.5;
    Vec<float> centre = {float(middle.x), float(middle.y), float(middle.z)};
    double rounding = 0x1p-24 * (magnitude(middle.x) + magnitude(middle.y) + magnitude(middle.z));
    skin += smaller(3.0 * path.distance, 3 * skin);  // The few that still move would use theirs up at once.
    float size = float((radius[body] + 0.5 * path.distance + path.margin + skin + rounding) * 1.00001);
    write_vec(envelope, i64(body) * ENVELOPE_WORDS, centre);
    envelope[i64(body) * ENVELOPE_WORDS + 3] = size;
    if (body >= wide) widest.raise(0, size);
}

// Fills a body's slot for the coming step, and measures how far its path leaves its envelope.
KERNEL publish(int body, In<double> position, In<double> radius, In<real> motion, In<float> allowance, real gx,
               real gy, real gz, real step, In<float> envelope, Out<real> site, Out<real> free_motion,
               Out<real> shift, Tally<1, 0>& escape) {
    Forecast path = forecast(body, motion, radius, allowance, {gx, gy, gz}, step);
    Vec<double> centre = read_vec<double>(position, 3 * i64(body));
    i64 record = i64(body) * MOTION_WORDS;
    write_site(site, body, centre, radius[body], path.margin);
    write_vec(free_motion, record, path.velocity);
    for (int word = SPIN; word < MOTION_WORDS; ++word) free_motion[record + word] = motion[record + word];
    write_vec(shift, i64(body) * SHIFT_WORDS, Vec<real>{});
    shift[i64(body) * SHIFT_WORDS + SHIFT_MOBILITY] = motion[record + MOBILITY];

    Vec<double> offset = centre - read_vec<double>(envelope, i64(body) * ENVELOPE_WORDS);
    Vec<real> start = {real(offset.x), real(offset.y), real(offset.z)}, end = start + path.travel;
    real room = envelope[i64(body) * ENVELOPE_WORDS + 3] - real(radius[body]) - path.margin;
    escape.raise(0, square_root(larger(dot(start, start), dot(end, end))) - room);
}

KERNEL survey(int body, In<i64> id, In<double> radius, In<real> motion, In<float> allowance, real gx, real gy,
              real gz, real step, In<real> solved, int first_counted, double grain, Tally<3, 4>& tally) {
    if (body < first_counted) return;
    tally.count(BODIES, 1);
    i64 record = i64(body) * MOTION_WORDS;
    if (solved[record + MOBILITY] == 0) return;
    Vec<real> velocity = read_vec<real>(solved, record), spin = read_vec<real>(solved, record + SPIN);
    real squared_speed = dot(velocity, velocity), squared_spin = dot(spin, spin);
    if (!(squared_speed + squared_spin < real(1e12f))) return tally.raise(DIVERGED_ID, double(id[body]));
    tally.raise(FASTEST, squared_speed);
    real size = real(smaller(radius[body], grain));  // A large body must not overrun the small ones.
    if (squared_speed * step * step > SMALL_TRAVEL * SMALL_TRAVEL * size * size) {
        Forecast path = forecast(body, motion, radius, allowance, {gx, gy, gz}, step);
        tally.raise(SURPRISE, (swerve(path, velocity * step) - path.margin) / size);
    }
    tally.add(ENERGY, 0.5 * (squared_speed / solved[record + MOBILITY] + squared_spin / solved[record + SPIN_MOBILITY]));
    tally.add(SQUARED_SPEED, squared_speed), tally.add(SPEED, square_root(squared_speed));
}

KERNEL integrate(int body, In<real> solved, In<real> shift, double step, Out<double> position, Out<real> motion,
                 Out<float> allowance) {
    i64 record = i64(body) * MOTION_WORDS;
    Vec<double> centre = read_vec<double>(position, 3 * i64(body)) + read_vec<double>(shift, i64(body) * SHIFT_WORDS);
    write_vec(position, 3 * i64(body), centre + read_vec<double>(solved, record) * step);
    for (int word = 0; word < MOBILITY; ++word) motion[record + word] = solved[record + word];
    allowance[body] = 0;
}

// Before a step is repeated: allow for where the first attempt went.
KERNEL widen(int body, In<double> radius, In<real> motion, real gx, real gy, real gz, real step, In<real> solved,
             In<real> shift, Out<double> position, Out<float> allowance) {
    Forecast path = forecast(body, motion, radius, allowance, {gx, gy, gz}, step);
    real missed = swerve(path, read_vec<real>(solved, i64(body) * MOTION_WORDS) * step);
    allowance[body] = larger(allowance[body], float(missed));
    Vec<double> centre = read_vec<double>(position, 3 * i64(body)) + read_vec<double>(shift, i64(body) * SHIFT_WORDS);
    write_vec(position, 3 * i64(body), centre);
}
