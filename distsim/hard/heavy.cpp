// The spheres under a wide body: see heavy.py.
#include "collision/proxies.h"
#include "contacts/rows.h"

// Sums: its rows with spheres, and those of them that carry a load.
KERNEL count_bearers(int proxy, int body, int wide, In<int> link, In<int> pair_of_proxy, In<int> row_of_pair, In<real> carried,
                     Tally<0, 2>& bearers) {
    if (link[i64(proxy) * LINK_WORDS + LINK_SOURCE] != body || link[i64(proxy) * LINK_WORDS + LINK_PARTNER] < wide) return;
    int row = row_of_pair[pair_of_proxy[proxy]];
    if (!row) return;
    Vec<real> push = read_row_vec<real, IMPULSE_FIELDS>(carried, row, PUSH);
    bearers.count(0, 1), bearers.count(1, dot(push, push) > 0);
}
