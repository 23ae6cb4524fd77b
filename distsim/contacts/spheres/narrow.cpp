// The narrow phase: a row for every pair that could touch within the step.
#include "bodies/forecast.h"
#include "collision/meeting.h"
#include "contacts/pair.h"

constexpr real LEAST_TURN = 0.015;  // rad: a normal that turns by less in a step is left as it is
constexpr int PAIRS_IN_CACHE = 100000;

// Fills a body's slot for the coming step, and measures how far its path leaves its envelope.
KERNEL fill_slots(int body, In<double> radius, In<real> motion, In<float> allowance, In<double> acceleration, int stride,
                  real step, In<double> position, In<float> envelope, Out<real> site, Out<real> free_motion,
                  Out<real> shift, Tally<1, 0>& escape) {
    Forecast path = forecast(body, radius, motion, allowance, acceleration, stride, step);
    Vec<double> centre = read_vec<double>(position, 3 * i64(body));
    write_site(site, body, centre, radius[body], path.margin);
    write_free_motion(body, path, motion, free_motion);
    write_vec(shift, i64(body) * SHIFT_WORDS, Vec<real>{});
    shift[i64(body) * SHIFT_WORDS + SHIFT_MOBILITY] = motion[i64(body) * MOTION_WORDS + MOBILITY];

    Vec<double> offset = centre - read_vec<double>(envelope, i64(body) * ENVELOPE_WORDS);
    Vec<real> start = {real(offset.x), real(offset.y), real(offset.z)}, end = start + path.travel;
    real clearance = envelope[i64(body) * ENVELOPE_WORDS + 3] - real(radius[body]) - path.margin;
    escape.raise(0, square_root(larger(dot(start, start), dot(end, end))) - clearance);
}

// From a to b. Across a periodic face the coarse parts are a period apart, so their rounding is recovered.
INLINE Vec<Lanes> separation(const Lanes* a, const Lanes* b, In<real> image_sites, In<int> pair_image, int pair) {
    Vec<Lanes> coarse = vec_of(b) - vec_of(a), fine = vec_of(b + FINE) - vec_of(a + FINE);
#if PERIODIC
    Lanes image[SITE_WORDS];
    gather(image_sites, pair_image, pair, image);
    Vec<Lanes> kept_of_a = vec_of(b) - coarse;
    Vec<Lanes> lost = (vec_of(b) - (coarse + kept_of_a)) + (kept_of_a - vec_of(a));
    return (coarse + vec_of(image)) + (fine + (vec_of(image + FINE) + lost));
#else
    return coarse + fine;
#endif
}

INLINE void write_row_vec(Out<real> geometry, i64 at, Vec<real> v) { geometry[at] = v.x, geometry[at + TILE] = v.y, geometry[at + 2 * TILE] = v.z; }

// The fields of cohesion, for a row whose `gap` is the present one.
INLINE void write_cohesion(i64 at, real gap, real radii, real reduced, real step, Out<real> geometry) {
    real pull = geometry[at + PULL * TILE] = pull_off<real>(geometry[at + COHESION * TILE], geometry[at + SURFACE_ENERGY * TILE], reduced);
    geometry[at + RANGE * TILE] = TOUCHING * radii, geometry[at + ADHESION * TILE] = gap < TOUCHING * radii ? pull * step : 0;
}

// The fields of compliance, and the gap less any sag, which it returns.
INLINE real write_gap(i64 at, real gap, real force, real step, Out<real> geometry) {
    if (WITH_COMPLIANCE) {
        real compliance = geometry[at + COMPLIANCE * TILE], sag = geometry[at + SAG * TILE] = compliance * force;
        geometry[at + SOFTNESS * TILE] = compliance / (step * step);
        gap += sag;
    }
    return geometry[at + GAP * TILE] = gap;
}

// A wide body's proxy has only a share of its mass.
INLINE real whole_mobility(int slot, real mobility, In<real> share, int first_proxy) {
    return slot >= first_proxy && mobility > 0 ? mobility * share[slot - first_proxy] : mobility;
}

// A CPU's thread takes a `run` of ranges in order, so it can leave no gaps between their rows. That saves memory,
// and sweeps can fetch ahead. On a GPU a range's rows start where its pairs do.
INLINE int first_row(int pair, int range, In<int> pair_starts, int run, Out<int> counts, Out<int> starts) {
    if (LANES > 1 && pair == pair_starts[range]) {
        int next = range;
        while (next % run && !counts[next - 1]) --next;
        starts[range] = next % run ? (starts[next - 1] + counts[next - 1] + TILE - 1) & -TILE : pair_starts[next];
    }
    return starts[range];
}

// As `prefetch_pair` does for rows.
INLINE void prefetch_candidates(int pair, In<int> pair_ends, In<int> row_of_pair, In<real> site, In<real> motion, In<real> carried) {
    prefetch_rows<END_FIELDS>(pair_ends, pair), prefetch_rows<1>(row_of_pair, pair);
    prefetch_ends<SITE_WORDS>(pair, pair_ends, site), prefetch_ends<MOTION_WORDS>(pair, pair_ends, motion);
    for (int k = 0; k < LANES; ++k)
        for (int field = 0; field < IMPULSE_FIELDS; ++field) prefetch(carried, tiled<IMPULSE_FIELDS>(row_of_pair[pair + k], field));
}

// Either body may be stopped by a third, so only motion towards the other counts, never motion away.
// Maxima: the deepest overlap, and the deepest that compliance does not explain. Sum: the rows.
ROW_KERNEL narrow(int pair, int range, int pairs, In<int> pair_ends, In<int> pair_law, In<int> pair_image, In<real> laws, int materials,
                  In<real> image_sites, In<real> site, In<real> motion, In<real> carried, In<real> share, int first_proxy,
                  In<int> pair_starts, int run, Out<int> starts, real step, real last_step, Out<int> counts,
                  Out<int> row_of_pair, Out<int> ends, Out<real> geometry, Out<real> impulse, Tally<2, 1>& tally) {
    Lanes a[SITE_WORDS], b[SITE_WORDS], zero = {}, one = every_lane(1);
    i64 first = tiled<END_FIELDS>(pair, 0), second = first + TILE;
    gather(site, pair_ends, first, a), gather(site, pair_ends, second, b);
    Vec<Lanes> apart = separation(a, b, image_sites, pair_image, pair);
    Lanes distance = length(apart), radii = a[RADIUS] + b[RADIUS];
    Lanes gap = distance - radii, margin = a[MARGIN] + larger(b[MARGIN], zero), dip = larger(-b[MARGIN], zero);
    LaneMask concentric = distance == zero;
    if (WITH_PLANE == 3) apart.x = concentric ? one : apart.x;
    else apart.z = concentric ? one : apart.z;
    distance = concentric ? one : distance;
    Vec<Lanes> normal = {apart.x / distance, apart.y / distance, apart.z / distance};
    // A wall's proxy has no margin: see walls.cpp. It counts as flat, whatever its radius.
    Lanes margin_b = b[MARGIN];
    LaneMask on_wall = margin_b <= zero;
    LaneMask flat = WITH_FEW_SHAPES ? on_wall | (margin >= every_lane(SHAPE_MARGIN)) : on_wall;  // It keeps its normal.
    Lanes reduced = on_wall ? a[RADIUS] : a[RADIUS] * b[RADIUS] / radii;
    Lanes curvature_a = reduced / a[RADIUS], curvature_b = reduced / b[RADIUS];

    gather(motion, pair_ends, first, a), gather(motion, pair_ends, second, b);
    Lanes speed_a = dot(vec_of(a), normal), speed_b = dot(vec_of(b), normal);
    Lanes closing = larger(speed_a, zero) + larger(-speed_b, zero);
    LaneMask near = (gap < margin + closing * step) & (a[MOBILITY] + b[MOBILITY] > zero);
    Vec<Lanes> travel = (vec_of(b) - vec_of(a)) * every_lane(step);
    Lanes ahead = gap, leeway = wall_leeway(dip, (speed_a - speed_b) * step);
    Vec<Lanes> aside = travel - normal * dot(travel, normal);
    LaneMask swerves = !flat & (dot(aside, aside) > radii * radii * (LEAST_TURN * LEAST_TURN));
    if (lane_bits(swerves & near)) face_meeting(normal, ahead, distance, where(swerves, travel));
    int found = lane_count(near), row = first_row(pair, range, pair_starts, run, counts, starts) + claim_rows(&counts[range], found);
    tally.raise(0, lane_max(near ? -gap : zero));
    tally.count(0, found);

    if (LANES > 1 && pairs > PAIRS_IN_CACHE) {
        prefetch_candidates(smaller(pair + TILES_AHEAD * TILE, pairs - TILE), pair_ends, row_of_pair, site, motion, carried);
        prefetch_rows<END_FIELDS>(ends, row), prefetch_rows<GEOMETRY_FIELDS>(geometry, row), prefetch_rows<IMPULSE_FIELDS>(impulse, row);
    }
    int old_rows[LANES];
    for (int k = 0; k < LANES; ++k) old_rows[k] = row_of_pair[pair + k], row_of_pair[pair + k] = 0;
    for (unsigned bits = lane_bits(near); bits; bits &= bits - 1, ++row) {
        int k = LANES > 1 ? lowest_bit(bits) : 0;
        row_of_pair[pair + k] = row;
        ends[tiled<END_FIELDS>(row, 0)] = pair_ends[first + k], ends[tiled<END_FIELDS>(row, 1)] = pair_ends[second + k];
        begin_row(row, laws, materials > 1 ? pair_law[pair + k] : 0, carried, old_rows[k], geometry, impulse);
        i64 at = tiled<GEOMETRY_FIELDS>(row, 0);
        Vec<real> n = {lane(normal.x, k), lane(normal.y, k), lane(normal.z, k)};
        write_row_vec(geometry, at + NORMAL * TILE, n), geometry[at + LEEWAY * TILE] = lane(leeway, k);
        if (WITH_RESTITUTION || WITH_COHESION)
            geometry[at + WHOLE_MASS * TILE] = 1 / (whole_mobility(pair_ends[first + k], lane(a[MOBILITY], k), share, first_proxy) +
                                                    whole_mobility(pair_ends[second + k], lane(b[MOBILITY], k), share, first_proxy));
        if (WITH_RESTITUTION) {
            write_row_vec(geometry, at + APART * TILE, {lane(apart.x, k), lane(apart.y, k), lane(apart.z, k)});
            write_row_vec(geometry, at + STRUCK * TILE, {}), geometry[at + REACH * TILE] = lane(flat ? zero : radii, k);
        }
        if (WITH_ROLLING_IMPACT) write_row_vec(geometry, at + STRUCK_TWIST * TILE, {});
        if (WITH_COHESION) write_cohesion(at, lane(gap, k), lane(radii, k), lane(reduced, k), step, geometry);
        if (WITH_ROLLING) geometry[at + CURVATURE * TILE] = lane(curvature_a, k), geometry[at + (CURVATURE + 1) * TILE] = lane(curvature_b, k);
        real force = dot(read_row_vec<real, IMPULSE_FIELDS>(impulse, row, PUSH), n) / last_step;
        real hard_gap = write_gap(at, lane(ahead, k), force, step, geometry);
        if (WITH_COMPLIANCE) tally.raise(1, -hard_gap);
    }
}
