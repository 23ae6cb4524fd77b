// The sweep of hard/manifolds.cpp for a contact whose three rows are those of a matrix. The normal is x.
#include "laws/cone.h"

enum { NORMAL_MASS, TANGENT_MASS, COUPLING, FRICTION = 4, CONTACT_WORDS };

// Under Coulomb's law, a share `coupled` of the slip that the normal impulse causes is allowed for.
INLINE Vec<double> step_into_cone(In<double> contacts, i64 contact, Vec<double> impulse, Vec<double> velocity, double omega,
                                  double coupled, int relaxed) {
    i64 at = contact * CONTACT_WORDS;
    double normal_mass = contacts[at + NORMAL_MASS], tangent_mass = contacts[at + TANGENT_MASS], friction = contacts[at + FRICTION];
    double wanted = impulse.x - omega * normal_mass * velocity.x;
    double added = relaxed ? 0 : coupled * (larger(0.0, wanted) - impulse.x);
    Vec<double> stopping = {0, impulse.y - omega * tangent_mass * (velocity.y + added * contacts[at + COUPLING]),
                            impulse.z - omega * tangent_mass * (velocity.z + added * contacts[at + COUPLING + 1])};
    InCone<double> next = project_on_cone(wanted, stopping, length(stopping), friction, relaxed, tangent_mass, normal_mass);
    return {next.load, next.tangential.y, next.tangential.z};
}

KERNEL project(int contact, In<double> contacts, In<double> impulse, In<double> velocity, double omega, int relaxed,
               Out<double> projected) {
    i64 at = 3 * i64(contact);
    write_vec(projected, at,
              step_into_cone(contacts, contact, read_vec<double>(impulse, at), read_vec<double>(velocity, at), omega, 0, relaxed));
}

// One task: each contact sees those before it.
TASK_KERNEL sweep(int only, int count, In<i64> order, In<i64> starts, In<int> columns, In<double> values, In<double> q,
                  In<double> contacts, double omega, double smoothing, int relaxed, Out<double> impulse) {
    auto speed = [&](i64 row) {
        double sum = q[row];
        for (i64 entry = starts[row]; entry < starts[row + 1]; ++entry) sum += values[entry] * impulse[columns[entry]];
        return sum;
    };
    for (int turn = 0; turn < count; ++turn) {
        i64 at = 3 * order[turn];
        Vec<double> before = read_vec<double>(impulse, at), velocity = {speed(at), speed(at + 1), speed(at + 2)};
        Vec<double> after = step_into_cone(contacts, order[turn], before, velocity, omega, 1, relaxed);
        write_vec(impulse, at, after * smoothing + before * (1 - smoothing));
    }
}
