// Where two spheres on straight paths meet.
//
// A contact keeps a pair on either side of a plane. The plane across the line of their present centres would
// deflect a pair that is about to pass, and give a glancing impact the wrong direction. So take the one where
// their paths first touch, or come nearest. It too keeps them apart, whatever they then do.

// `normal` and `gap` are the present ones, with the centres `distance` apart. `travel` is b's against a's.
template <class T> INLINE void face_meeting(Vec<T>& normal, T& gap, T distance, Vec<T> travel) {
    T zero = {}, towards = -dot(normal, travel) * distance, squared = dot(travel, travel), beyond = gap * (2 * distance - gap);
    T touching = beyond / (towards + square_root(larger(towards * towards - squared * beyond, zero)));
    auto ahead = (gap > zero) & (towards > zero) & (squared > zero);
    Vec<T> there = normal + travel * (smaller(smaller(touching, towards / squared), 1 - zero) / distance);
    there = there * (1 / length(there));
    there = {ahead ? there.x : normal.x, ahead ? there.y : normal.y, ahead ? there.z : normal.z};
    gap -= distance * dot(there - normal, there - normal) / 2, normal = there;
}
