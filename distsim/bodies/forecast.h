// Where a body is expected to go in a step.
#include "bodies/records.h"

constexpr float REST_MARGIN = 0.02f;   // radii
constexpr float SWERVE_MARGIN = 0.15f;  // of the distance travelled

// A body is expected to end the step within `margin` of the line from its centre along `travel`.
struct Forecast {
    Vec<real> velocity, travel;
    real distance, margin;
};

INLINE Vec<real> free_velocity(i64 body, In<real> motion, In<double> acceleration, int stride, real step) {
    Vec<real> velocity = read_vec<real>(motion, body * MOTION_WORDS);
    return motion[body * MOTION_WORDS + MOBILITY] > 0 ? velocity + read_vec<real>(acceleration, body * stride) * step : velocity;
}

INLINE Forecast forecast(i64 body, In<double> radius, In<real> motion, In<float> allowance, In<double> acceleration,
                         int stride, real step) {
    Vec<real> velocity = free_velocity(body, motion, acceleration, stride, step), travel = velocity * step;
    real distance = length(travel);
    return {velocity, travel, distance, REST_MARGIN * real(radius[body]) + SWERVE_MARGIN * distance + allowance[body]};
}

// The motion that a body would end the step with if it touched nothing.
INLINE void write_free_motion(i64 body, const Forecast& path, In<real> motion, Out<real> free_motion) {
    i64 record = body * MOTION_WORDS;
    write_vec(free_motion, record, path.velocity);
    for (int word = SPIN; word < MOTION_WORDS; ++word) free_motion[record + word] = motion[record + word];
}
