// At a rebuild: the facets in each body's envelope, and the proxies that the touching ones will take.
#include "collision/facet_search.h"
#include "collision/near_facets.h"

// A mesh's surface ids: those that a body's patches beyond MOST_PATCHES share, then those of each patch.
constexpr int SHARED_PROXIES = 4, PATCH_PROXIES = 3, MOST_PATCHES = 4;

// For facets [first, end) of one wall. Returns the body's number of proxies, which was `proxies` before.
INLINE int assign_proxies(Wall wall, In<int> patches, i64 first, i64 end, int proxies, Out<int> facets) {
    if (!wall.is_mesh()) {
        for (i64 at = first * FACET_WORDS; at < end * FACET_WORDS; at += FACET_WORDS) {
            facets[at + FACET_SURFACE] = int(wall.word(WALL_FIRST_SURFACE)) + facets[at + FACET_INDEX];
            facets[at + FACET_FIRST_PROXY] = proxies++, facets[at + FACET_PROXIES] = 1;
        }
        return proxies;
    }
    int surface[MOST_PATCHES + 1] = {}, count[MOST_PATCHES + 1] = {}, first_proxy[MOST_PATCHES + 1], groups = 0;
    for (i64 at = first * FACET_WORDS; at < end * FACET_WORDS; at += FACET_WORDS) {
        int own = SHARED_PROXIES + PATCH_PROXIES * patches[facets[at + FACET_INDEX]], group = 0;
        while (group < groups && surface[group] != own) ++group;
        if (group == groups && groups < MOST_PATCHES) surface[groups++] = own;
        ++count[group];
        facets[at + FACET_FIRST_PROXY] = group;
    }
    for (int group = 0; group <= MOST_PATCHES; ++group) {
        count[group] = smaller(count[group], group < MOST_PATCHES ? int(PATCH_PROXIES) : int(SHARED_PROXIES));
        first_proxy[group] = proxies, proxies += count[group];
    }
    for (i64 at = first * FACET_WORDS; at < end * FACET_WORDS; at += FACET_WORDS) {
        int group = facets[at + FACET_FIRST_PROXY];
        facets[at + FACET_SURFACE] = int(wall.word(WALL_FIRST_SURFACE)) + surface[group];
        facets[at + FACET_FIRST_PROXY] = first_proxy[group], facets[at + FACET_PROXIES] = count[group];
    }
    return proxies;
}

// A bit for each of LANES envelopes that may reach a wall. Most reach none, and these loops become vectors.
INLINE unsigned near_any_wall(i64 first, In<float> envelope, In<double> walls, int wall_count, In<double> cell) {
    double x[LANES], y[LANES], z[LANES], size[LANES];
    i64 near[LANES] = {};
    ROLLED for (int k = 0; k < LANES; ++k) {
        i64 at = (first + k) * ENVELOPE_WORDS;
        x[k] = envelope[at], y[k] = envelope[at + 1], z[k] = envelope[at + 2], size[k] = envelope[at + 3];
    }
    for (int index = 0; index < wall_count; ++index) {
        Wall wall = {walls, index};
        Vec<double> pivot = wall.vector(WALL_PIVOT), swing = wall.vector(WALL_SWING);
        double travel = wall.word(WALL_DRIFT);
        if (wall.word(WALL_ACTIVE) == 0) continue;
        if (wall.is_mesh() || wall.turns() || dot(swing, swing) > 0) return ~0u;
        if (wall.kind() == HALF_SPACE) {
            ROLLED for (int k = 0; k < LANES; ++k) near[k] |= half_space_distance(wall, Vec<double>{x[k], y[k], z[k]} - pivot) - travel < size[k];
        } else {
            ROLLED for (int k = 0; k < LANES; ++k) {
                Vec<double> point = {x[k], y[k], z[k]};
                if (PERIODIC) point = {wall.in_cell(point.x, 0, cell), wall.in_cell(point.y, 1, cell), wall.in_cell(point.z, 2, cell)};
                near[k] |= may_reach_revolved(wall, point - pivot, size[k] + travel);
            }
        }
    }
    i64 bits = 0;
    ROLLED for (i64 k = 0; k < LANES; ++k) bits |= near[k] << k;
    return unsigned(bits);
}

// Holding a body's first few facets while counting them spares most bodies a second search.
struct HeldFacets {
    static constexpr int MOST = 64;
    i64 body;
    int count, proxies, wall[MOST], index[MOST];
    float clearance[MOST];

    INLINE void find(const FacetSearch& search) {
        int found = 0;
        search.run([&](int of, int number, float distance) {
            if (found < MOST) wall[found] = of, index[found] = number, clearance[found] = distance;
            ++found;
        });
        count = found;
    }

    INLINE void write(const FacetSearch& search, In<int> patches, i64 first, Out<int> facets, Out<float> clearances) {
        i64 next = first, end = first + count;
        auto write_one = [&](int of, int number, float distance) {
            facets[next * FACET_WORDS + FACET_WALL] = of, facets[next * FACET_WORDS + FACET_INDEX] = number;
            clearances[next++] = distance;
        };
        if (count > MOST) search.run(write_one);
        else for (int k = 0; k < count; ++k) write_one(wall[k], index[k], clearance[k]);
        proxies = 0;
        for (i64 from = first, to = first; from < end; from = to) {
            int of = facets[from * FACET_WORDS + FACET_WALL];
            while (to < end && facets[to * FACET_WORDS + FACET_WALL] == of) ++to;
            proxies = assign_proxies({search.walls, of}, patches, from, to, proxies, facets);
        }
    }
};

// The first entry of each vector works for them all, so threads seldom meet at `claimed`. That counts facets and
// proxies, even those beyond the capacities. `found` gets each proxy's (body, ~surface).
KERNEL find_walls(int entry, int count, int first_body, In<float> envelope, In<int> material, In<double> walls, int wall_count,
                  In<int> acts_on, In<double> cell, In<float> nodes, In<double> triangles, In<int> patches,
                  i64 facet_capacity, i64 proxy_capacity, Out<i64> claimed, Out<int> nearby, Out<int> facets,
                  Out<float> clearance, Out<i64> found) {
    if (entry % LANES) return;
    unsigned left = (1u << smaller(count - entry, +LANES)) - 1;
    if (LANES > 1 && entry + LANES <= count) left &= near_any_wall(first_body + entry, envelope, walls, wall_count, cell);
    auto search_of = [&](i64 body) {
        return FacetSearch{walls, triangles, cell, nodes, acts_on, wall_count, material[body],
                           read_vec<double>(envelope, body * ENVELOPE_WORDS), envelope[body * ENVELOPE_WORDS + 3]};
    };
    HeldFacets held[LANES];
    int bodies = 0;
    i64 all_facets = 0, all_proxies = 0;
    for (; left; left &= left - 1) {
        HeldFacets& own = held[LANES > 1 ? bodies : 0];
        own.body = first_body + entry + (LANES > 1 ? lowest_bit(left) : 0);
        own.find(search_of(own.body));
        all_facets += own.count, bodies += own.count > 0;
    }
    if (!bodies) return;
    i64 first = atomic_add(&claimed[0], all_facets), next = first;
    if (first + all_facets > facet_capacity) return;
    for (int k = 0; k < smaller(bodies, +LANES); next += held[k++].count) {
        held[k].write(search_of(held[k].body), patches, next, facets, clearance);
        all_proxies += held[k].proxies;
    }
    i64 first_proxy = atomic_add(&claimed[1], all_proxies);
    if (first_proxy + all_proxies > proxy_capacity) return;
    for (int k = 0; k < smaller(bodies, +LANES); first_proxy += held[k++].proxies) {
        write_vec(nearby, held[k].body * NEARBY_WORDS, Vec<int>{int(first), held[k].count, held[k].proxies});
        for (i64 end = first + held[k].count; first < end; ++first) {
            i64 at = first * FACET_WORDS;
            for (int proxy = 0; proxy < facets[at + FACET_PROXIES]; ++proxy)
                found[first_proxy + facets[at + FACET_FIRST_PROXY] + proxy] = join_indices(int(held[k].body), ~(facets[at + FACET_SURFACE] + proxy));
        }
    }
}
