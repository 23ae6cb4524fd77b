// Makes all proxies, and places those of wide bodies. collision/walls.cpp places those of walls.
#include "collision/proxies.h"
#include "collision/walls.h"

INLINE void create_proxy(int proxy, int source, int partner, int layer, In<double> walls, int wall_count,
                         int first_proxy, Out<int> tag, Out<int> link) {
    i64 at = i64(first_proxy + proxy) * TAG_WORDS;
    link[i64(proxy) * LINK_WORDS + LINK_SOURCE] = source;
    link[i64(proxy) * LINK_WORDS + LINK_PARTNER] = partner;
    tag[at + TAG_ID] = source < 0 ? source : tag[source * TAG_WORDS + TAG_ID];
    tag[at + TAG_LAYER] = layer;
    tag[at + TAG_WRAPS] = partner < 0 ? 0 : tag[i64(partner) * TAG_WORDS + TAG_WRAPS];
    tag[at + TAG_MATERIAL] = source < 0 ? int(wall_of(walls, wall_count, ~source).word(WALL_MATERIAL))
                                        : tag[source * TAG_WORDS + TAG_MATERIAL];
}

// Turns (body, source) into a pair of slots. The last `doubled` entries begin with a wide body, and
// need a proxy at that end too.
KERNEL create(int entry, In<i64> found, int doubled, int wide, In<double> walls, int wall_count, int first_proxy,
              Out<int> tag, Out<int> link, Out<i64> pairs) {
    int body = high_index(found[entry]), source = low_index(found[entry]);
    int layer = tag[i64(body) * TAG_WORDS + TAG_LAYER];
    create_proxy(entry, source, body, layer, walls, wall_count, first_proxy, tag, link);
    if (body < wide) create_proxy(entry + doubled, body, source, layer, walls, wall_count, first_proxy, tag, link);
    pairs[entry] = join_indices(body < wide ? first_proxy + entry + doubled : body, first_proxy + entry);
}

KERNEL locate_wide(int proxy, In<int> link, In<real> share, int first_proxy, Out<real> site, Out<real> motion,
                   Out<real> shift) {
    int source = link[i64(proxy) * LINK_WORDS + LINK_SOURCE];
    if (source < 0) return;
    i64 slot = first_proxy + proxy;
    for (int word = 0; word < SITE_WORDS; ++word) site[slot * SITE_WORDS + word] = site[source * SITE_WORDS + word];
    for (int word = 0; word < MOTION_WORDS; ++word) {
        real value = motion[source * MOTION_WORDS + word];
        motion[slot * MOTION_WORDS + word] = word < MOBILITY ? value : value / share[proxy];
    }
    write_vec(shift, slot * SHIFT_WORDS, Vec<real>{});
    shift[slot * SHIFT_WORDS + SHIFT_MOBILITY] = motion[slot * MOTION_WORDS + MOBILITY];
}

INLINE double weight(In<int> link, In<real> motion, i64 proxy) {
    int source = link[proxy * LINK_WORDS + LINK_SOURCE], partner = link[proxy * LINK_WORDS + LINK_PARTNER];
    return proxy_weight(motion[source * MOTION_WORDS + MOBILITY], partner < 0 ? 0 : motion[i64(partner) * MOTION_WORDS + MOBILITY]);
}

KERNEL add_weights(int proxy, In<int> link, In<real> motion, Out<i64> weights) {
    int source = link[i64(proxy) * LINK_WORDS + LINK_SOURCE];
    if (source >= 0) add_to_sum(weights, source, weight(link, motion, proxy));
}

KERNEL split_mass(int proxy, In<int> link, In<real> motion, In<i64> weights, Out<real> share) {
    int source = link[i64(proxy) * LINK_WORDS + LINK_SOURCE];
    if (source >= 0) share[proxy] = real(weight(link, motion, proxy) / read_sum(weights, source));
}
