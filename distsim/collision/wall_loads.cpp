#include "collision/wall_loads.h"
#include "contacts/rows.h"

KERNEL add_wall_loads(int proxy, In<int> link, In<int> pair_of_proxy, In<int> row_of_pair, In<real> geometry,
                      In<real> impulse, In<double> position, In<double> radius, In<double> walls, int wall_count,
                      int shards, Out<i64> loads) {
    int source = link[i64(proxy) * LINK_WORDS + LINK_SOURCE], body = link[i64(proxy) * LINK_WORDS + LINK_PARTNER];
    if (source >= 0) return;
    int row = row_of_pair[pair_of_proxy[proxy]];
    if (!row) return;
    Wall wall = wall_of(walls, wall_count, ~source);
    Vec<double> push = read_row_vec<double, IMPULSE_FIELDS>(impulse, row, 0);
    Vec<double> arm = read_vec<double>(position, 3 * i64(body)) - wall.vector(WALL_PIVOT) +
                      read_row_vec<double, GEOMETRY_FIELDS>(geometry, row, NORMAL) * radius[body];
    Vec<double> twist = cross(arm, push);
    if (WITH_ROLLING) twist = twist + read_row_vec<double, IMPULSE_FIELDS>(impulse, row, TWIST) * radius[body];
    add_wall_load(loads, shards, wall_count, proxy, wall.index, push, twist);
}
