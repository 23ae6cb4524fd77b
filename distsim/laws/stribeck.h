// The share of static friction's excess that is left at x times the Stribeck speed: exp(-x^2), to 1e-5.
// Library functions would differ between devices.
INLINE Lanes bell(Lanes x) {
    Lanes t = smaller(x * x, every_lane(40)) / 32, value = 1 / (1 + t * (1 + t / 2 * (1 + t / 3 * (1 + t / 4))));
    for (int k = 0; k < 5; ++k) value *= value;
    return value;
}
