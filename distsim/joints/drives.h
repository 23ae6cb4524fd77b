// The target speeds and impulse bounds of springs, motors and limits in one step.
#include "joints/layout.h"

constexpr double LIMIT_RECOVERY = 0.2;  // The share of a limit's violation that one step undoes.

// A motor's table of (time, value) points. A repeating position goes on from where the last round ended.
INLINE double tabulated(const Mechanism& m, int joint, int lane, In<double> points, double time) {
    auto word = [&](int which) { return int(of_lane(m.constant(joint, which), lane)); };
    int low = word(FIRST_POINT), high = low + word(POINTS) - 1;
    double gained = 0;
    if (word(REPEAT)) {
        double rounds = round_down(time / points[2 * high]);
        time -= rounds * points[2 * high];
        if (m.joint(joint, MOTOR_MODE) == BY_POSITION) gained = rounds * (points[2 * high + 1] - points[2 * low + 1]);
    }
    if (low == high) return points[2 * low + 1];
    while (high - low > 1) {
        int middle = (low + high) / 2;
        (points[2 * middle] <= time ? low : high) = middle;
    }
    double share = clamp((time - points[2 * low]) / (points[2 * high] - points[2 * low]), 0.0, 1.0);
    if (word(SMOOTH)) share *= share * (3 - 2 * share);
    return gained + points[2 * low + 1] + share * (points[2 * high + 1] - points[2 * low + 1]);
}

// A spring acts on a weighted mean of three positions (Newmark's rule), which keeps its energy at any
// step. Only vibrations that the step cannot follow are damped.
INLINE Pack spring_resistance(const Mechanism& m, int joint, Pack mobility, Pack step) {
    Pack stiffness = m.constant(joint, STIFFNESS), unresolved = stiffness * step * step * mobility;
    return stiffness * step * (0.25 + unresolved / (4 + unresolved)) + m.constant(joint, DAMPING);
}

INLINE void bound_row(const Mechanism& m, int i, Pack min_speed, Pack max_speed, Pack min_impulse, Pack max_impulse) {
    m.row(i, MIN_SPEED) = min_speed - m.row(i, CURVATURE), m.row(i, MAX_SPEED) = max_speed - m.row(i, CURVATURE);
    m.row(i, MIN_IMPULSE) = min_impulse, m.row(i, MAX_IMPULSE) = max_impulse;
}

INLINE void set_spring_target(const Mechanism& m, int joint, Pack coordinate, Pack last_rate, Pack step) {
    int i = m.joint(joint, SPRING_ROW);
    Pack force = m.constant(joint, STIFFNESS) * (m.constant(joint, REST) - coordinate + 0.25 * step * last_rate);
    m.row(i, MIN_SPEED) = force * step * m.row(i, COMPLIANCE) - m.row(i, CURVATURE);
}

// The speed that just reaches a limit that is `distance` ahead.
INLINE Pack speed_to_limit(Pack distance, Pack step) { return (distance < 0 ? LIMIT_RECOVERY * distance : distance) / step; }

// `now` and `next` are the targets at the two ends of the step.
INLINE void set_motor_target(const Mechanism& m, int joint, Pack coordinate, Pack now, Pack next, Pack min_speed,
                      Pack max_speed, Pack step) {
    int i = m.joint(joint, MOTOR_ROW), mode = m.joint(joint, MOTOR_MODE);
    Pack strength = m.constant(joint, MAX_EFFORT), target = (now + next) / 2;
    if (mode == BY_FORCE) {
        Pack impulse = clamp(target, -strength, strength) * step;
        return bound_row(m, i, Pack{}, Pack{}, impulse, impulse);
    }
    if (mode == BY_POSITION) {
        // A weak motor that is behind catches up no faster than half its strength can stop.
        Pack behind = now - coordinate, stoppable = square_root(strength / m.row(i, INVERSE_PIVOT) * magnitude(behind));
        target = (next - now) / step + clamp(behind / step, -stoppable, stoppable);
    }
    target = clamp(target, min_speed, max_speed);
    bound_row(m, i, target, target, -strength * step, strength * step);
}
