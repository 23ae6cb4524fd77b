// A point of contact: where it is on each body, in that body's radii, and the true gap there.
struct Arms {
    Vec<double> a, b, normal;
    double gap;
    bool used;
};
