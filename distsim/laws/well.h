// Cohesion is a constant pull across a short range: a well of energy. A pair that crosses it within a step must
// gain or lose the work of that distance, not the impulse of that time. `pull` is an acceleration.

// The speed after parting for `time`, with a distance `left` to the edge of the well.
INLINE Lanes parting_speed(Lanes speed, Lanes pull, Lanes left, real time) {
    Lanes zero = {}, lost = pull * time, squared = speed * speed;
    return larger(square_root(larger(squared - 2 * pull * larger(left, zero), zero)), square_root(lost * lost + squared) - lost);
}

// The speed after approaching for `time`, from a distance `outside` the edge of the well.
INLINE Lanes approaching_speed(Lanes speed, Lanes pull, Lanes outside, real time) {
    Lanes zero = {}, gained = pull * time;
    Lanes faster = gained + square_root(larger(gained * gained + speed * speed - 2 * pull * larger(outside, zero), zero));
    return speed * time > outside ? faster : speed;
}
