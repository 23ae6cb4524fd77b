#include "bodies/records.h"

// Layers are numbered from `origin`, whatever the ranks, and exist only where there are bodies.
KERNEL tag_bodies(int body, In<i64> id, In<int> material, In<int> periodic_wraps, In<float> envelope, int axis,
                  double origin, double thickness, double lowest, double highest, int wide, Out<int> tag) {
    double layer = round_down((envelope[i64(body) * ENVELOPE_WORDS + axis] - origin) / thickness);
    tag[i64(body) * TAG_WORDS + TAG_ID] = int(id[body]);
    tag[i64(body) * TAG_WORDS + TAG_LAYER] = body < wide ? NO_LAYER : int(clamp(layer, lowest, highest));
    tag[i64(body) * TAG_WORDS + TAG_MATERIAL] = material[body];
    tag[i64(body) * TAG_WORDS + TAG_WRAPS] = periodic_wraps[body];
}

KERNEL find_leavers(int body, In<int> tag, int lowest, int end, List& leavers) {
    int layer = tag[i64(body) * TAG_WORDS + TAG_LAYER];
    if (layer != NO_LAYER && (layer < lowest || layer >= end)) leavers.append(body);
}

// The bodies of one layer that could pair with a body below `level`.
KERNEL find_face(int body, In<int> tag, In<float> envelope, int axis, int layer, double level, double widest,
                 List& face) {
    i64 record = i64(body) * ENVELOPE_WORDS;
    if (tag[i64(body) * TAG_WORDS + TAG_LAYER] != layer) return;
    if (envelope[record + axis] - level < (envelope[record + 3] + widest) * 1.0001) face.append(body);
}
