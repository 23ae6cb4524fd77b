// The limits that friction sets on a contact's impulses. Every solver projects with these.

// The factor that cuts a vector of this size down to the limit.
template <class T> INLINE T cut_to(T limit, T size) { return size > limit ? limit / size : 1 - T{}; }

template <class T> struct InCone {
    T load;  // What friction is proportional to: the normal impulse plus the adhesion.
    Vec<T> tangential;
};

// `wanted` is the load that the normal law asks for. `stopping`, of length `shear`, is the tangential impulse
// that would stop the sliding. Coulomb's law is two clamps. Relaxed friction takes the nearest point of the cone in
// the metric of the mobilities, of which only the ratio counts, so sliding adds to the load.
template <class T>
INLINE InCone<T> project_on_cone(T wanted, Vec<T> stopping, T shear, T friction, bool relaxed, T normal_mobility, T tangent_mobility) {
    T load = larger(wanted, T{}), weight = tangent_mobility * friction;
    if (relaxed) {
        T on_surface = (normal_mobility * wanted + weight * shear) / (normal_mobility + weight * friction);
        load = on_surface > load ? on_surface : load;  // A point that is not in use gives 0 / 0.
    }
    return {load, stopping * cut_to(friction * load, shear)};
}

// `stopping` is the angular impulse that would stop both rolling and spinning.
template <class T> INLINE Vec<T> limit_twist(Vec<T> stopping, Vec<T> normal, T most_rolling, T most_spinning) {
    T spinning = dot(stopping, normal);
    Vec<T> rolling = stopping - normal * spinning;
    return normal * clamp(spinning, -most_spinning, most_spinning) + rolling * cut_to(most_rolling, length(rolling));
}
