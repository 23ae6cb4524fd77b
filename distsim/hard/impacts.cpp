// The impact pass: see impacts.py. A row is `coupled` if no formula gives its impulse: it has several points, or
// a wide body's proxy stands in it with a share of the mass.
#include "hard/impact.h"

constexpr float SLACK = 1e-4f;  // diameters: what the solver's residual may close without an impact
constexpr float SHALLOW = 0.015f;  // diameters: only so much of an old overlap counts towards a jam
constexpr float WHOLE = 1.001f;  // A row with less than this times its whole mobility is not coupled.

// The numbers of a pass. They live on the device, so that recorded programs stay valid.
enum { STEP, SUBSTEP, JAM_DEPTH, JAM_SPEED };

INLINE Timing timing_of(In<real> terms) { return {terms[STEP], terms[SUBSTEP]}; }

// Sets the points' reach, and the slowest approach that rebounds. What the solver has allowed is no impact.
ROW_KERNEL begin_rows(int row, int range, In<int> ends, In<real> inertia, In<real> motion, In<real> shift, In<real> impulse,
                      real step, real slowest, real diameter, Out<real> geometry) {
    Pair pair(row, ends, geometry, inertia, motion);
    for (int k = 0; k < POINTS; ++k) {
        Fields point = pair.fields.point(k);
        if (!in_use(point)) continue;
        FieldWriter writer = {geometry, row, point.first};
        Vec<Lanes> normal = point.vector(NORMAL);
        Lanes zero = {}, speed = dot(pair.velocity(k), normal), now = point[GAP], then = now + speed * step, reach = zero;
#if !WITH_MANIFOLDS
        Vec<Lanes> start = point.vector(APART) + Moved(row, ends, geometry, inertia, shift).at(0);
        writer.set(APART, start), reach = point[REACH];
        now = reach > zero ? length(start) : now;
        then = reach > zero ? length(start + (vec_of(pair.b) - vec_of(pair.a)) * every_lane(step)) : then;
#endif
        Lanes load = dot(load_vec<IMPULSE_FIELDS>(impulse, row, PUSH + 3 * k), normal);
        Lanes least = slowest + larger(load, zero) * inverse_or_zero(point[WHOLE_MASS]);
        LaneMask allowed = (point[LEEWAY] <= zero) & ((-speed < least) | (load > zero) | (pair.fields[RESTITUTION] == zero));
        reach = allowed ? smaller(reach, smaller(now, then)) - SLACK * diameter : smaller(reach, now + SHALLOW * diameter);
        writer.set(REACH, reach), writer.set(SLOWEST, least);
        if (WITH_COHESION) writer.set(PULL, point[ADHESION] > zero ? clamp((load + point[ADHESION]) / step, zero, point[PULL]) : point[PULL]);
    }
}

INLINE void add_struck(Out<real> geometry, Fields fields, int field, Vec<Lanes> change) {
    FieldWriter{geometry, fields.row, fields.first}.set(field, fields.vector(field) + change);
}

// Impacts cannot stop a heavy body that pins a light one, and the overlap grows. Such a point is given a load
// that holds it in the solver when the step is repeated.
INLINE void watch_depth(Fields point, int k, Lanes depth, In<real> terms, Out<real> impulse, Tally<1, 2>& tally) {
    LaneMask jammed = depth > every_lane(terms[JAM_DEPTH]);
    if (!lane_bits(jammed)) return;
    Vec<Lanes> load = where(jammed, point.vector(NORMAL) * (point[WHOLE_MASS] * terms[JAM_SPEED]));
    store_vec<IMPULSE_FIELDS>(impulse, point.row, PUSH + 3 * k, load + where(depth <= every_lane(terms[JAM_DEPTH]), load_vec<IMPULSE_FIELDS>(impulse, point.row, PUSH + 3 * k)));
    tally.raise(0, 1);
}

#if !WITH_MANIFOLDS
// A vector of rows between the loops of `collide`.
struct Meeting {
    SweptPair pair;
    Vec<Lanes> moved;
    Lanes preload, gap;
    LaneMask sought;
};

// The solver's impulse was given at the start of the step, but stands for a force that lasts: each sub-step may
// change its own share, within the cone.
INLINE Lanes substep_share(Fields fields, Timing timing) {
    Lanes share = every_lane(timing.substep / timing.step);
    return WITH_COMPLIANCE ? (fields[SOFTNESS] > Lanes{} ? Lanes{} : share) : share;
}

// Returns whether any row acts. Its bodies are then still to be written.
INLINE bool strike(Meeting& meeting, In<real> terms, Out<real> geometry, Out<real> impulse, Tally<1, 2>& tally) {
    Timing timing = timing_of(terms);
    SweptPair pair = meeting.pair;
    Fields fields = pair.fields;
    Lanes zero = {}, share = substep_share(fields, timing);
    Vec<Lanes> held = load_vec<IMPULSE_FIELDS>(impulse, fields.row, PUSH) * share, before = fields.vector(NORMAL);
    Vec<Lanes> shear = held - before * dot(held, before), normal = pair.normal, velocity = pair.velocity(0);
    Lanes speed = dot(velocity, normal), mobility = pair.normal_mobility(0);
    Demand demand(fields, fields, meeting.gap, speed, meeting.preload, timing);
    LaneMask acts = demand.acts & meeting.sought & (mobility * fields[WHOLE_MASS] < every_lane(WHOLE));
    if (!lane_bits(acts)) return false;
    Lanes load = larger((demand.target - speed) / mobility, demand.least);
    Lanes bearing = larger(load + dot(held, normal) + (WITH_COHESION ? fields[ADHESION] * share : zero), zero);
    shear = shear - normal * dot(shear, normal);
    Vec<Lanes> stopping = shear - (velocity - normal * speed) * (1 / pair.tangent_mobility(0));
    Vec<Lanes> change = where(acts, normal * load + (stopping * cut_to(fields[FRICTION] * bearing, length(stopping)) - shear));
    pair.push(0, change), add_struck(geometry, fields, STRUCK, change);
#if WITH_ROLLING
    held = load_vec<IMPULSE_FIELDS>(impulse, fields.row, TWIST) * share;
    stopping = held - pair.rolling() * (1 / pair.rolling_mobility());
    change = where(acts, limit_twist(stopping, normal, fields[ROLLING_FRICTION] * bearing, fields[SPINNING_FRICTION] * bearing) - held);
    pair.twist(change), add_struck(geometry, fields, STRUCK_TWIST, change);
#endif
    meeting.pair.take_pushes(pair);
    watch_depth(fields, 0, acts & (speed < zero) ? -meeting.gap : zero, terms, impulse, tally);
    return true;
}
#endif

// One sub-step of the rows that are not coupled.
ROW_KERNEL collide(int first, Batch batch, In<int> ends, In<real> inertia, In<real> paths, In<real> terms, Out<real> geometry,
                   Out<real> motion, Out<real> impulse, In<real> control, Tally<1, 2>& tally) {
#if !WITH_MANIFOLDS
    Timing timing = timing_of(terms);
    Meeting meetings[Batch::MOST];
    int count = 0;
    ROLLED for (int k = 0; k < batch.vectors; ++k) {
        int row = first + k * LANES;
        SweptPair pair;
        pair.read(row, ends, motion), pair.face(row, geometry);
        Fields fields = pair.fields;
        Lanes zero = {}, reach = fields[REACH];
        Vec<Lanes> held = load_vec<IMPULSE_FIELDS>(impulse, row, PUSH) * substep_share(fields, timing), travel = pair.drift() * every_lane(timing.substep);
        Vec<Lanes> moved = Moved(row, ends, geometry, inertia, paths).at(0), end = fields.vector(APART) + moved + travel;
        Lanes preload = larger(dot(held, pair.normal), zero);
        LaneMask near = reach > zero ? dot(end, end) < reach * reach : fields[GAP] + dot(moved + travel, pair.normal) < reach;
        if (WITH_COHESION) near = zero == zero;  // It pulls across a gap.
        Meeting& meeting = meetings[count];
        meeting.pair = pair, meeting.moved = moved, meeting.preload = preload, meeting.sought = near | (preload > zero);
        count += lane_bits(meeting.sought) != 0;
    }
    ROLLED for (int k = 0; k < count; ++k) {
        Meeting& meeting = meetings[k];
        Opening opening(meeting.pair.fields, meeting.moved, meeting.pair.drift() * every_lane(timing.substep));
        meeting.pair.normal = opening.normal, meeting.gap = opening.gap;
    }
    bool acts[Batch::MOST];
    ROLLED for (int k = 0; k < count; ++k) acts[k] = strike(meetings[k], terms, geometry, impulse, tally);
    ROLLED for (int k = 0; k < count; ++k)
        if (acts[k]) meetings[k].pair.write(ends, motion);
#endif
}

// What `mark` leaves for `refine`: for each point, then for the row.
enum { ACTS, TARGET, LEAST, INCOMING, DIRECTION = 6, GIVEN = 9, MARK_WORDS = 12 };
constexpr int TWISTED = POINTS * MARK_WORDS, MARK_FIELDS = TWISTED + 3;

// The coupled points that act in this sub-step. They are solved together, which keeps symmetry. Sum: their number.
ROW_KERNEL mark(int row, int range, In<int> ends, In<real> geometry, In<real> inertia, In<real> motion, In<real> paths,
                In<real> terms, Out<real> impulse, Out<real> marks, Tally<1, 2>& tally) {
    Timing timing = timing_of(terms);
    Pair pair(row, ends, geometry, inertia, motion);
    Lanes zero = {};
    for (int k = 0; k < POINTS; ++k) store(marks, tiled<MARK_FIELDS>(row, k * MARK_WORDS + ACTS), zero);
    LaneMask coupled = WITH_MANIFOLDS ? zero == zero : pair.normal_mobility(0) * pair.fields[WHOLE_MASS] >= every_lane(WHOLE);
    if (!lane_bits(coupled)) return;
    int acting = 0;
    Moved moved(row, ends, geometry, inertia, paths);
    for (int k = 0; k < POINTS; ++k) {
        Fields point = pair.fields.point(k);
        if (!in_use(point)) continue;
        Opening opening(point, moved.at(k), pair.drift() * every_lane(timing.substep));
        pair.turn_to(opening.normal);
        Vec<Lanes> velocity = pair.velocity(k);
        Lanes speed = dot(velocity, opening.normal);
        Demand demand(pair.fields, point, opening.gap, speed, zero, timing);
        LaneMask acts = demand.acts & coupled & pair.used(k);
        if (!lane_bits(acts)) continue;
        int first = k * MARK_WORDS;
        store(marks, tiled<MARK_FIELDS>(row, first + ACTS), acts ? 1 - zero : zero);
        store(marks, tiled<MARK_FIELDS>(row, first + TARGET), demand.target), store(marks, tiled<MARK_FIELDS>(row, first + LEAST), demand.least);
        store_vec<MARK_FIELDS>(marks, row, first + INCOMING, velocity), store_vec<MARK_FIELDS>(marks, row, first + DIRECTION, opening.normal);
        store_vec<MARK_FIELDS>(marks, row, first + GIVEN, Vec<Lanes>{}), store_vec<MARK_FIELDS>(marks, row, TWISTED, Vec<Lanes>{});
        acting += lane_count(acts);
        watch_depth(point, k, acts & (speed < zero) ? -opening.gap : zero, terms, impulse, tally);
    }
    tally.count(0, acting);
}

// A sweep over the marked points. Where friction reverses a slip, Newton's law could add energy, so the rebound
// is lowered by the work that friction does.
ROW_KERNEL refine(int row, int range, In<int> ends, In<real> inertia, Out<real> geometry, Out<real> motion, Out<real> marks,
                  In<real> control, Tally<1, 2>& tally) {
    Lanes zero = {}, marked = zero, squared = zero;
    for (int k = 0; k < POINTS; ++k) marked += load(marks, tiled<MARK_FIELDS>(row, k * MARK_WORDS + ACTS));
    if (!lane_bits(marked > zero)) return;
    Pair pair(row, ends, geometry, inertia, motion);
    Vec<Lanes> loads = {};
    for (int k = 0; k < POINTS; ++k) {
        int first = k * MARK_WORDS;
        LaneMask acts = load(marks, tiled<MARK_FIELDS>(row, first + ACTS)) > zero;
        if (!lane_bits(acts)) continue;
        Vec<Lanes> normal = where(acts, load_vec<MARK_FIELDS>(marks, row, first + DIRECTION));
        Vec<Lanes> given = load_vec<MARK_FIELDS>(marks, row, first + GIVEN), incoming = load_vec<MARK_FIELDS>(marks, row, first + INCOMING);
        pair.turn_to(normal);
        Vec<Lanes> velocity = pair.velocity(k);
        Lanes pressure = dot(given, normal), target = load(marks, tiled<MARK_FIELDS>(row, first + TARGET));
        Lanes work = dot(given - normal * pressure, incoming + velocity) * inverse_or_zero(pressure);
        target = smaller(target, larger(larger(target, -dot(incoming, normal)) - work, zero));
        Lanes wanted = pressure + (target - dot(velocity, normal)) / pair.normal_mobility(k);
        wanted = larger(wanted, load(marks, tiled<MARK_FIELDS>(row, first + LEAST)));
        if (WITH_MANIFOLDS) velocity = velocity + pair.fields.point(k).vector(COUPLING) * (wanted - pressure);
        Vec<Lanes> stopping = given - velocity * (1 / pair.tangent_mobility(k));
        stopping = stopping - normal * dot(stopping, normal);
        Lanes bearing = larger(wanted, zero);
        Vec<Lanes> change = where(acts, normal * wanted + stopping * cut_to(pair.fields[FRICTION] * bearing, length(stopping)) - given);
        store_vec<MARK_FIELDS>(marks, row, first + GIVEN, given + change);
        pair.push(k, change), add_struck(geometry, pair.fields.point(k), STRUCK, change);
        loads = loads + where(acts, normal * bearing);
        Vec<Lanes> error = where(acts, change * pair.normal_mobility(k));
        squared = larger(squared, dot(error, error));
    }
    if (WITH_ROLLING) {
        Vec<Lanes> given = load_vec<MARK_FIELDS>(marks, row, TWISTED);
        Vec<Lanes> change = where(marked > zero, limit_twist(pair.fields, given - pair.rolling() * (1 / pair.rolling_mobility()), loads) - given);
        store_vec<MARK_FIELDS>(marks, row, TWISTED, given + change);
        pair.twist(change), add_struck(geometry, pair.fields, STRUCK_TWIST, change);
    }
    if (control[MEASURING] != 0) tally_residual(squared, control, tally);
    pair.write(ends, motion);
}

constexpr int MOVING = WITH_MANIFOLDS ? MOBILITY : SPIN;  // The words of a path.
constexpr int GAIN_WORDS = 4, BACK = 3;  // A gain of velocity, and the share of it that is taken back.
constexpr float HINDERED = 0.1f;  // Of the free gain: contacts that change it by less leave a body in flight.

// The solver gave each body its whole gain of velocity at the start of the step. One that it left in free flight
// gets that `gain` evenly instead, or its energy would seem to jump at each rebound. Bodies before `first` may have
// joints, whose swing needs Euler's path: theirs starts half a gain back, and so ends half a gain ahead.
KERNEL find_gains(int body, In<real> before, In<real> motion, In<double> acceleration, int stride, real step, int first,
                  Out<real> gain) {
    Vec<real> gained = read_vec<real>(motion, i64(body) * MOTION_WORDS) - read_vec<real>(before, i64(body) * MOTION_WORDS);
    Vec<real> free = read_vec<real>(acceleration, i64(body) * stride) * step, hindered = gained - free;
    bool flies = dot(hindered, hindered) < HINDERED * HINDERED * dot(free, free), swings = dot(gained, gained) < 4 * dot(free, free);
    write_vec(gain, i64(body) * GAIN_WORDS, (body < first ? swings : flies) ? gained : Vec<real>{});
    gain[i64(body) * GAIN_WORDS + BACK] = body < first ? 0.5f : 1;
}

// The detours of a step with no impact.
KERNEL fly(int body, In<real> gain, real step, Out<real> paths) {
    real time = (real(0.5f) - gain[i64(body) * GAIN_WORDS + BACK]) * step;
    write_vec(paths, i64(body) * SHIFT_WORDS, read_vec<real>(gain, i64(body) * GAIN_WORDS) * time);
}

KERNEL take_back(int slot, In<real> gain, Out<real> motion) {
    i64 at = i64(slot) * GAIN_WORDS;
    for (int word = 0; word < 3; ++word) motion[i64(slot) * MOTION_WORDS + word] -= gain[at + word] * gain[at + BACK];
}

// Ghosts and proxies move by their own copies of the velocities, so paths need no exchange.
KERNEL advance(int slot, In<real> gain, In<real> terms, Out<real> motion, Out<real> paths) {
    for (int word = 0; word < MOVING; ++word) {
        real gained = word < 3 ? gain[i64(slot) * GAIN_WORDS + word] * (terms[SUBSTEP] / terms[STEP]) : 0;
        paths[i64(slot) * SHIFT_WORDS + word] += (motion[i64(slot) * MOTION_WORDS + word] + gained / 2) * terms[SUBSTEP];
        motion[i64(slot) * MOTION_WORDS + word] += gained;
    }
}

// The mean velocities over the step, as a motion record. Each path becomes its detour from the final velocity's.
KERNEL finish(int body, In<real> gain, Out<real> motion, real step, Out<real> paths, Out<real> mean) {
    i64 record = i64(body) * MOTION_WORDS, path = i64(body) * SHIFT_WORDS, at = i64(body) * GAIN_WORDS;
    for (int word = 0; word < 3; ++word) motion[record + word] -= gain[at + word] * (1 - gain[at + BACK]);
    for (int word = 0; word < MOTION_WORDS; ++word) mean[record + word] = word < MOVING ? paths[path + word] / step : motion[record + word];
    for (int word = 0; word < MOVING; ++word) paths[path + word] -= motion[record + word] * step;
}
