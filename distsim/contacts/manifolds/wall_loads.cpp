// collision/wall_loads.cpp for manifolds.
#include "collision/wall_loads.h"
#include "contacts/manifolds/loads.h"

KERNEL add_wall_loads(int proxy, In<int> link, In<int> pair_of_proxy, In<int> row_of_pair, In<real> geometry,
                      In<real> impulse, In<double> position, In<double> radius, In<double> walls, int wall_count,
                      int shards, Out<i64> loads) {
    int source = link[i64(proxy) * LINK_WORDS + LINK_SOURCE], body = link[i64(proxy) * LINK_WORDS + LINK_PARTNER];
    if (source >= 0) return;
    int row = row_of_pair[pair_of_proxy[proxy]];
    Wall wall = wall_of(walls, wall_count, ~source);
    Resultant load = resultant(row, geometry, impulse);
    if (WITH_ROLLING)
        load.moment = load.moment + read_row_vec<double, IMPULSE_FIELDS>(impulse, row, TWIST) * double(geometry[tiled<ROW_FIELDS>(row, ROW_CURVATURE)]);
    Vec<double> twist = cross(read_vec<double>(position, 3 * i64(body)) - wall.vector(WALL_PIVOT), load.push) + load.moment * radius[body];
    add_wall_load(loads, shards, wall_count, proxy, wall.index, load.push, twist);
}
