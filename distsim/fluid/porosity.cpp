// The porosity round each body, from the solid that the bodies give to the nearest nodes of a lattice.
// The nodes are in a hash table, so a distant body costs no memory.
#include "bodies/grain.h"
#include "fluid/flow.h"

// The lattice: its nodes a metre along each axis (0 where one serves), and in a period (0 where none).
enum { PER_METRE = 0, IN_PERIOD = 3, PER_VOLUME = 6 };
// A node: its key, its solid fraction, and the same weighted by 1 / diameter. The sums are in fixed point.
constexpr int NODE_WORDS = 3, KEY_BITS = 21, MOST_PROBES = 128;
constexpr double WHOLE = 0x1p36;

// At a surface or a wall the nodes count space that is no part of the bed. So the bed is sampled further in,
// by INWARDS cells for each unit of relative gradient beyond its NOISE. A body clear of the bed must not seem to be in it.
constexpr double INWARDS = 4, NOISE = 0.04, FURTHEST_IN = 1.6, MOST_GAIN = 3.5;
constexpr double LEAST_POROSITY = 0.15;

struct Corner {
    i64 key;
    double weight;
    Vec<double> slope;  // Of the weight, for each cell.
};

// Calls visit(corner) for the nodes round a place, which is in cells.
template <class Visit> INLINE void visit_corners(In<double> lattice, Vec<double> place, Visit visit) {
    i64 keys[3][2];
    double weights[3][2];
    int corners[3];
    UNROLL for (int axis = 0; axis < 3; ++axis) {
        double at = clamp(place.along(axis), -1e15, 1e15), low = round_down(at), period = lattice[IN_PERIOD + axis];
        corners[axis] = lattice[PER_METRE + axis] > 0 ? 2 : 1;
        weights[axis][0] = 1 - (at - low), weights[axis][1] = at - low;
        UNROLL for (int side = 0; side < 2; ++side) {
            double node = PERIODIC && period > 0 ? low + side - period * round_down((low + side) / period) : low + side;
            keys[axis][side] = (i64(node) & ((1 << KEY_BITS) - 1)) << KEY_BITS * axis;
        }
    }
    UNROLL for (int corner = 0; corner < 8; ++corner) {
        int i = corner & 1, j = corner >> 1 & 1, k = corner >> 2;
        if (i >= corners[0] || j >= corners[1] || k >= corners[2]) continue;
        double x = weights[0][i], y = weights[1][j], z = weights[2][k];
        Vec<double> slope = {(corners[0] - 1) * (2 * i - 1) * y * z, (corners[1] - 1) * (2 * j - 1) * x * z, (corners[2] - 1) * (2 * k - 1) * x * y};
        visit(Corner{~(keys[0][i] | keys[1][j] | keys[2][k]), x * y * z, slope});
    }
}

INLINE Vec<double> place_of(In<double> lattice, In<double> flow, Vec<double> point) {
    point = point - read_vec<double>(flow, FLOW_ORIGIN);
    return {point.x * lattice[PER_METRE], point.y * lattice[PER_METRE + 1], point.z * lattice[PER_METRE + 2]};
}

// A body's volume over that of a cell, which with sections spans the vessel.
INLINE double share_of_cell(In<double> lattice, In<double> flow, Vec<double> point, double radius) {
    return sphere_volume(radius) * lattice[PER_VOLUME] / (flow[SECTIONS] > 0 ? section_area(flow, point) : 1);
}

// False if the table is too full.
INLINE bool add_to_node(Out<i64> nodes, int mask, i64 key, i64 solid, i64 surface) {
    for (int probe = 0, at = int(scramble(key)) & mask; probe < MOST_PROBES; ++probe, ++at) {
        i64 node = i64(at & mask) * NODE_WORDS, held = atomic_swap_if(&nodes[node], i64(0), key);
        if (held && held != key) continue;
        atomic_add(&nodes[node + 1], solid), atomic_add(&nodes[node + 2], surface);
        return true;
    }
    return false;
}

// Sums: the volume of the grains, and that times their diameter, in units of `grain`.
KERNEL add_sizes(int body, In<double> radius, In<int> shape, In<double> equal_radius, int wide, double grain, Tally<0, 2>& sums) {
    double size = 2 * grain_radius(body, radius, shape, equal_radius) / grain;
    if (body >= wide) sums.add(0, size * size * size), sums.add(1, size * size * size * size);
}

// Maxima: 1 if the table is too full; the highest place along the slabs' axis, and the lowest negated.
KERNEL deposit(int body, In<double> position, In<double> radius, In<int> shape, In<double> equal_radius, int wide, double grain,
               In<double> lattice, In<double> flow, int axis, int mask, Out<i64> nodes, Tally<3, 0>& tally) {
    Vec<double> point = read_vec<double>(position, 3 * i64(body)), place = place_of(lattice, flow, point);
    tally.raise(1, place.along(axis)), tally.raise(2, -place.along(axis));
    if (body < wide) return;
    double size = grain_radius(body, radius, shape, equal_radius), solid = share_of_cell(lattice, flow, point, size) * WHOLE;
    visit_corners(lattice, place, [&](Corner corner) {
        if (!add_to_node(nodes, mask, corner.key, i64(solid * corner.weight), i64(solid * corner.weight * grain / (2 * size)))) tally.raise(0, 1);
    });
}

KERNEL merge_nodes(int entry, In<i64> others, int mask, Out<i64> nodes, Tally<1, 0>& full) {
    i64 at = i64(entry) * NODE_WORDS;
    if (!add_to_node(nodes, mask, others[at], others[at + 1], others[at + 2])) full.raise(0, 1);
}

struct Sample {
    double solid, surface, own;  // `own` is the share that a body at that place gets back of its own solid.
    Vec<double> gradient;
};

INLINE Sample sample(In<double> lattice, In<i64> nodes, int mask, Vec<double> place) {
    Sample sum = {};
    visit_corners(lattice, place, [&](Corner corner) {
        sum.own += corner.weight * corner.weight;
        for (int probe = 0, at = int(scramble(corner.key)) & mask; probe < MOST_PROBES; ++probe, ++at) {
            i64 node = i64(at & mask) * NODE_WORDS;
            if (nodes[node] == corner.key) {
                double solid = double(nodes[node + 1]) / WHOLE;
                sum.solid += solid * corner.weight, sum.surface += double(nodes[node + 2]) / WHOLE * corner.weight;
                sum.gradient = sum.gradient + corner.slope * solid;
            }
            if (nodes[node] == corner.key || !nodes[node]) break;
        }
    });
    return sum;
}

KERNEL measure(int body, In<double> position, In<double> radius, In<int> shape, In<double> equal_radius, int wide, double grain,
               In<double> lattice, In<double> flow, int mask, In<i64> nodes, Out<double> porosity, Out<double> sauter_diameter) {
    Vec<double> point = read_vec<double>(position, 3 * i64(body)), place = place_of(lattice, flow, point);
    Sample here = sample(lattice, nodes, mask, place);
    porosity[body] = 1, sauter_diameter[body] = 0;
    if (!(here.surface > 0)) return;
    // A lone body must not count itself, but one in a bed has only taken another's place. Between the two
    // goes Percus and Yevick's compressibility of hard spheres.
    double own = body < wide ? 0 : here.own * share_of_cell(lattice, flow, point, grain_radius(body, radius, shape, equal_radius));
    double others = clamp(here.solid - own, 0.0, 1.0), root = (1 - others) * (1 - others) / (1 + 2 * others);
    double solid = larger(here.solid - own * root * root, 0.0), steepness = length(here.gradient);
    if (steepness > NOISE * here.solid) {
        Vec<double> further = place + here.gradient * (smaller(INWARDS * (steepness / here.solid - NOISE), FURTHEST_IN) / steepness);
        solid = clamp(sample(lattice, nodes, mask, further).solid - own * root * root, solid, MOST_GAIN * solid);
    }
    porosity[body] = larger(1 - solid, LEAST_POROSITY), sauter_diameter[body] = grain * here.solid / here.surface;
}
