// Dot products of vectors that lie in tiles of `fields`, the same in any order of the rows.

INLINE double row_product(int row, int fields, In<real> x, In<real> y) {
    double sum = 0;
    i64 at = i64(row & -TILE) * fields + (row & (TILE - 1));
    for (int field = 0; field < fields; ++field, at += TILE) sum += double(x[at]) * y[at];
    return sum;
}

// NaN counts as huge.
KERNEL find_largest(int row, int fields, In<real> x, In<real> y, Tally<1, 0>& largest) {
    double size = magnitude(row_product(row, fields, x, y));
    largest.raise(0, size < 1e300 ? size : 1e300);
}

KERNEL add_products(int row, int fields, In<real> x, In<real> y, double scale, Tally<0, 1>& total) {
    total.add(0, row_product(row, fields, x, y) * scale);
}
