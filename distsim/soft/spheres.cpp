// The narrow phase: a row for each pair within its bodies' margins, and for each proxy of a wall.
#include "collision/proxies.h"
#include "soft/rows.h"

// A wide body's proxy is a copy of it. A wall's is immovable, and the size of the body that it faces.
KERNEL fill_proxies(int proxy, In<int> link, int first_proxy, Out<real> site, Out<real> motion, Out<real> shift) {
    i64 slot = first_proxy + proxy, source = link[i64(proxy) * LINK_WORDS + LINK_SOURCE];
    i64 like = source < 0 ? link[i64(proxy) * LINK_WORDS + LINK_PARTNER] : source;
    for (int word = 0; word < SITE_WORDS; ++word) site[slot * SITE_WORDS + word] = site[like * SITE_WORDS + word];
    for (int word = 0; word < MOTION_WORDS; ++word) motion[slot * MOTION_WORDS + word] = source < 0 ? 0 : motion[like * MOTION_WORDS + word];
    for (int word = 0; word < SHIFT_WORDS; ++word) shift[slot * SHIFT_WORDS + word] = 0;
}

// A first pass takes the pairs that were `touching`, and marks their rows by a minus. The second takes the rest, whose
// vectors the sub-steps can then mostly skip. Maximum: the deepest overlap. Sum: the rows.
ROW_KERNEL narrow(int first, int range, int touching, In<int> pair_ends, In<int> pair_law, In<int> pair_image, In<real> laws,
                  int materials, In<real> image_sites, In<real> site, In<real> motion, In<int> tag, int first_proxy,
                  int first_dummy, In<real> carried, In<int> starts, Out<int> counts, Out<int> row_of_pair, Out<int> ends,
                  Out<real> geometry, Out<real> impulse, Tally<2, 1>& tally) {
    for (int pair = first; pair < first + LANES; ++pair) {
        int old_row = row_of_pair[pair];
        if (touching && carried[tiled<IMPULSE_FIELDS>(old_row, WIDTH)] == 0) continue;
        row_of_pair[pair] = larger(-old_row, 0);
        if (old_row < 0) continue;
        i64 a = pair_ends[tiled<END_FIELDS>(pair, 0)], b = pair_ends[tiled<END_FIELDS>(pair, 1)];
        if (b >= first_dummy || motion[a * MOTION_WORDS + MOBILITY] + motion[b * MOTION_WORDS + MOBILITY] == 0) continue;
        bool wall = b >= first_proxy && tag[b * TAG_WORDS + TAG_ID] < 0;
        Vec<double> apart = centre_of(site, b) - centre_of(site, a);
        if (PERIODIC) apart = apart + centre_of(image_sites, pair_image[pair]);
        double radius_a = site[a * SITE_WORDS + RADIUS], radius_b = site[b * SITE_WORDS + RADIUS];
        double reach = radius_a + radius_b + site[a * SITE_WORDS + MARGIN] + site[b * SITE_WORDS + MARGIN];
        if (!wall && !(WITH_COHESION && touching) && dot(apart, apart) >= reach * reach) continue;

        RowWriter row = {geometry, starts[range] + claim_rows(&counts[range], 1)};
        row_of_pair[pair] = touching ? -row.row : row.row;
        ends[tiled<END_FIELDS>(row.row, 0)] = int(a), ends[tiled<END_FIELDS>(row.row, 1)] = int(b);
        if (WITH_ROLLING) {
            row.set(CURVATURE, wall ? 1 : radius_b / (radius_a + radius_b));
            row.set(CURVATURE + 1, wall ? 1 : radius_a / (radius_a + radius_b));
        }
        row.set(CROWD, wall ? 0 : most_neighbours(radius_a, radius_b)), row.set(CROWD + 1, wall ? 0 : most_neighbours(radius_b, radius_a));
        if (wall) {
            row.face_wall(radius_a);
        } else {
            double distance = length(apart);
            row.face(apart, distance, radius_a, radius_b);
            tally.raise(0, radius_a + radius_b - distance);
        }
        begin_row(row.row, laws, materials > 1 ? pair_law[pair] : 0, carried, old_row, geometry, impulse);
        tally.count(0, 1);
    }
}
