// The spheres under a wide body: see heavy.py.
#include "collision/proxies.h"
#include "contacts/rows.h"

// Sums: its rows with spheres, and those of them that carry a load.
KERNEL count_bearers(int pair, int body, int first_proxy, In<int> link, In<int> pair_ends, In<int> row_of_pair, In<real> carried,
                     Tally<0, 2>& bearers) {
    int a = pair_ends[tiled<END_FIELDS>(pair, 0)], b = pair_ends[tiled<END_FIELDS>(pair, 1)], row = row_of_pair[pair];
    if (larger(a, b) < first_proxy || smaller(a, b) >= first_proxy || !row) return;
    if (link[i64(larger(a, b) - first_proxy) * LINK_WORDS + LINK_SOURCE] != body) return;
    Vec<real> push = read_row_vec<real, IMPULSE_FIELDS>(carried, row, PUSH);
    bearers.count(0, 1), bearers.count(1, dot(push, push) > 0);
}
