// The history of the pairs that `find_departures` listed, for other ranks, checkpoints and the next run.
#include "contacts/rows.h"

// The pairs with a row whose layer, the lower of its bodies', is outside [lowest, end). In a ring either
// layer may be the lower, so the pair is listed under both.
KERNEL find_departures(int pair, In<int> ends, In<int> row_of_pair, In<int> tag, int first_proxy, int lowest, int end,
                       int ring, List& departures) {
    if (pair < TILE) return;  // They have no ends. All others have, padding too.
    int a = ends[tiled<END_FIELDS>(pair, 0)], b = ends[tiled<END_FIELDS>(pair, 1)];
    a = a < first_proxy ? a : b, b = b < first_proxy ? b : a;
    int layer_a = a < first_proxy ? tag[i64(a) * TAG_WORDS + TAG_LAYER] : NO_LAYER;
    int layer_b = b < first_proxy ? tag[i64(b) * TAG_WORDS + TAG_LAYER] : NO_LAYER;
    int lower = smaller(layer_a, layer_b), upper = larger(layer_a, layer_b);
    if ((lower >= lowest && upper < end) || !row_of_pair[pair]) return;  // The first is easy to predict.
    if (lower < lowest || lower >= end) departures.append(join_indices(lower, pair));
    if (ring && upper != lower && (upper < lowest || upper >= end)) departures.append(join_indices(upper, pair));
}

// Every wall has the id -1.
KERNEL export_history(int entry, In<i64> departures, In<u64> key, In<int> row_of_pair, In<real> impulse, In<int> ends,
                      In<int> tag, Out<int> layer, Out<u64> exported_key, Out<real> exported_impulse, Out<int> ids) {
    int pair = low_index(departures[entry]), row = row_of_pair[pair];
    layer[entry] = high_index(departures[entry]), exported_key[entry] = key[pair];
    for (int field = 0; field < IMPULSE_FIELDS; ++field) {
        real word = impulse[tiled<IMPULSE_FIELDS>(row, field)];  // With impacts, a zero's sign depends on the rows that shared a vector.
        exported_impulse[i64(entry) * IMPULSE_FIELDS + field] = WITH_RESTITUTION ? word + real(0) : word;
    }
    for (int end = 0; end < END_FIELDS; ++end)
        ids[2 * i64(entry) + end] = larger(tag[i64(ends[tiled<END_FIELDS>(row, end)]) * TAG_WORDS + TAG_ID], -1);
}

// Of the first point in use.
KERNEL list_normals(int entry, In<i64> departures, In<int> row_of_pair, In<real> geometry, Out<real> normals) {
    RowPoint point = {geometry, row_of_pair[low_index(departures[entry])], 0};
    while (point.k < POINTS && !point.used()) ++point.k;
    write_vec(normals, 3 * i64(entry), point.k < POINTS ? point.vector(NORMAL) : Vec<double>{});
}
