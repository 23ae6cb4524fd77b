// Proxies for touches. A wall has one for each, and so has a wide body for each touch with a slab's body.
// A wide body's touches with walls and other wide bodies, which are all on rank 0, have one shared
// proxy, so they are solved one after another like any others. The shared proxies come first.
#include "bodies/plane.h"
#include "collision/proxies.h"
#include "collision/walls.h"
#include "contacts/manifolds/touch.h"

// Keeps the pairs of a wide body with a slab's, and with another if this rank has `shared` proxies. `kept_apart` lists pairs of
// ids, in order.
KERNEL find_colliding(int pair, In<i64> pairs, In<i64> id, In<i64> kept_apart, int count, int wide, int shared,
                      List& colliding) {
    int wide_ends = (high_index(pairs[pair]) < wide) + (low_index(pairs[pair]) < wide);
    if (wide_ends == 1) colliding.append(pairs[pair]);
    if (wide_ends < 2 || !shared) return;
    i64 one = id[high_index(pairs[pair])], two = id[low_index(pairs[pair])], name = smaller(one, two) << 32 | larger(one, two);
    int at = 0;
    for (int span = count; span > 1; span -= span / 2) at += kept_apart[at + span / 2] <= name ? span / 2 : 0;
    if (!count || kept_apart[at] != name) colliding.append(pairs[pair]);
}

// Each wide body has two sums: the weights of its touches with slabs, and the touches of its shared proxy.
INLINE double weight(In<double> pose, i64 wide_body, i64 partner) {
    return proxy_weight(pose[wide_body * POSE_WORDS + POSE_MOBILITY], pose[partner * POSE_WORDS + POSE_MOBILITY]);
}

KERNEL add_weights(int touch, In<int> names, In<double> pose, int wide, Out<i64> weights) {
    int a = names[i64(touch) * NAME_WORDS + NAME_A], b = names[i64(touch) * NAME_WORDS + NAME_B];
    int low = smaller(a, b), high = larger(a, b);
    if (high < wide) add_to_sum(weights, 2 * high + 1, 1);
    if (low < 0 || low >= wide) return;
    if (high < wide) add_to_sum(weights, 2 * low + 1, 1);
    else add_to_sum(weights, 2 * low, weight(pose, low, high));
}

struct ProxyRecords {
    int first;
    Out<int> tag, link;
    Out<real> share, site, motion, shift, inertia;

    // A copy of the body `like`, with a `part` of its mass, in the layer of `partner`.
    INLINE int create(i64 proxy, int source, i64 like, i64 partner, double part) const {
        i64 slot = first + proxy;
        link[proxy * LINK_WORDS + LINK_SOURCE] = source, link[proxy * LINK_WORDS + LINK_PARTNER] = int(partner);
        share[proxy] = real(part);
        for (int word = 0; word < TAG_WORDS; ++word) tag[slot * TAG_WORDS + word] = tag[like * TAG_WORDS + word];
        tag[slot * TAG_WORDS + TAG_LAYER] = tag[partner * TAG_WORDS + TAG_LAYER];
        for (int word = 0; word < 8; ++word) {
            site[slot * 8 + word] = site[like * 8 + word], motion[slot * 8 + word] = motion[like * 8 + word], shift[slot * 8 + word] = 0;
            real value = inertia[like * 8 + word];
            inertia[slot * 8 + word] = word == INERTIA_RADIUS ? value : source < 0 ? 0 : value / real(part);
        }
        return int(slot);
    }
};

// Where a wide body has both kinds of touch, each kind gets half of its mass.
KERNEL create_shared(int body, In<i64> weights, int first_proxy, Out<int> tag, Out<int> link, Out<real> share,
                        Out<real> site, Out<real> motion, Out<real> shift, Out<real> inertia) {
    ProxyRecords proxies = {first_proxy, tag, link, share, site, motion, shift, inertia};
    proxies.create(body, body, body, body, read_sum(weights, 2 * body) > 0 ? 0.5 : 1);
}

// Turns each touch into a pair of slots.
KERNEL create(int touch, In<int> names, In<real> wall_motion, In<double> pose, In<i64> weights, int wide, int shared,
              In<double> walls, int wall_count, int first_proxy, Out<int> tag, Out<int> link, Out<real> share,
              Out<real> site, Out<real> motion, Out<real> shift, Out<real> inertia, Out<i64> pairs) {
    ProxyRecords proxies = {first_proxy, tag, link, share, site, motion, shift, inertia};
    i64 at = i64(touch) * NAME_WORDS;
    int a = names[at + NAME_A], b = names[at + NAME_B], own = shared + names[at + NAME_PROXY];
    int first = a < wide ? first_proxy + a : a, second = b < wide ? first_proxy + b : b;
    if (b < 0) {
        i64 slot = second = proxies.create(own, b, a, a, 1);
        tag[slot * TAG_WORDS + TAG_ID] = b;
        tag[slot * TAG_WORDS + TAG_MATERIAL] = int(wall_of(walls, wall_count, ~b).word(WALL_MATERIAL));
        for (int word = 0; word < MOTION_WORDS; ++word) motion[slot * MOTION_WORDS + word] = wall_motion[i64(touch) * TOUCH_WORDS + word];
        if (WITH_PLANE) motion[slot * MOTION_WORDS + ACROSS] = 0;  // A belt's, along a wall that leans.
    } else if ((a < wide) != (b < wide)) {
        int source = smaller(a, b), partner = larger(a, b);
        double part = weight(pose, source, partner) / read_sum(weights, 2 * source) * (read_sum(weights, 2 * source + 1) > 0 ? 0.5 : 1);
        (a < wide ? first : second) = proxies.create(own, source, source, partner, part);
    }
    pairs[touch] = pair_entry(first, second, names[at + NAME_IMAGE]);
}
