// The sums of wall_loads.py: impulse and angular impulse on each wall. Threads mostly add to different shards.
#include "collision/balls.h"
#include "collision/walls.h"
#include "contacts/rows.h"

KERNEL add_wall_loads(int proxy, In<int> link, In<int> pair_of_proxy, In<int> row_of_pair, In<real> geometry,
                      In<real> impulse, In<double> position, In<double> radius, int wide, In<real> balls, In<double> walls,
                      int wall_count, double steps, int shards, Out<i64> loads) {
    int source = link[i64(proxy) * LINK_WORDS + LINK_SOURCE], body = link[i64(proxy) * LINK_WORDS + LINK_PARTNER];
    if (source >= 0) return;
    int row = row_of_pair[pair_of_proxy[proxy]];
    if (!row) return;
    Wall wall = wall_of(walls, wall_count, ~source);
    Resultant load = resultant(row, geometry, impulse);
    RowPoint whole = {geometry, row, 0};
    if (WITH_ROLLING) load.moment = load.moment + read_row_vec<double, IMPULSE_FIELDS>(impulse, row, TWIST) * whole[CURVATURE];
    if (WITH_ROLLING_IMPACT) load.moment = load.moment + whole.vector(STRUCK_TWIST) * whole[CURVATURE];
    FacedSphere faced(proxy, body, position, radius, wide, balls);
    Vec<double> twist = cross(faced.centre - wall.vector(WALL_PIVOT), load.push) + load.moment * faced.radius;
    i64 at = (i64(proxy / 256 % shards) * wall_count + wall.index) * 6;
    for (int axis = 0; axis < 3; ++axis) {
        add_to_sum(loads, at + axis, load.push.along(axis) * steps);
        add_to_sum(loads, at + 3 + axis, twist.along(axis) * steps);
    }
}
