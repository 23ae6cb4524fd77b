// A mechanism's rows solved together: L D L^T of the linear ones, and Gauss-Seidel on what that leaves
// of the bounded ones. So neither mass ratios nor the length of a chain slow it down.
#include "joints/layout.h"

// Added to each diagonal, as a share of it. Redundant joints then share their load.
constexpr double REGULARISATION = 1e-10;
constexpr int MOST_ROUNDS = 400;

// The speed of row i after a unit impulse in row j.
INLINE Pack coupling(const Mechanism& m, int i, int j) {
    Pack sum = {};
    for (int own = 0; own < 2; ++own)
        for (int other = 0; other < 2; ++other) {
            int link = m.plan(i, ROW_A + own);
            if (link != m.plan(j, ROW_A + other) || link == m.span(FIRST_LINK)) continue;
            Pack term = dot(m.row_vec(i, ALONG), m.row_vec(j, ALONG)) * m.link(link, INVERSE_MASS) +
                          dot(m.row_vec(i, ARM_A + 3 * own), m.row_vec(j, SPIN_A + 3 * other));
            sum += own == other ? term : -term;
        }
    return sum;
}

// Four sums, so that each addition need not wait for the last.
template <int STRIDE> INLINE Pack inner(In<double> first, int at, In<double> second, int other, int count) {
    Pack sums[4] = {Pack{}, Pack{}, Pack{}, Pack{}};
    int k = 0;
    for (; k + 4 <= count; k += 4)
        for (int part = 0; part < 4; ++part) sums[part] += pack_at(first, at + k + part) * pack_at(second, other + (k + part) * STRIDE);
    for (; k < count; ++k) sums[0] += pack_at(first, at + k) * pack_at(second, other + k * STRIDE);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// Eliminates the rows before `linear`. Those from there to `end` are left with the Schur complement.
INLINE void factorise(const Mechanism& m, int linear, int end) {
    for (int i = m.span(FIRST_ROW); i < end; ++i) {
        int first = m.plan(i, ROW_COLUMN), at = m.plan(i, ROW_OFFSET);
        for (int j = first; j < i; ++j) {
            int from = larger(first, m.plan(j, ROW_COLUMN));
            Pack known = inner<1>(m.matrix, at + from, m.matrix, m.plan(j, ROW_OFFSET) + from, smaller(j, linear) - from);
            m.entry(at + j) = coupling(m, i, j) - known;
        }
        Pack diagonal = m.row(i, DIAGONAL) = coupling(m, i, i), pivot = diagonal + m.row(i, COMPLIANCE);
        for (int j = first; j < smaller(i, linear); ++j) {
            Pack scaled = m.entry(at + j) * m.row(j, INVERSE_PIVOT);
            pivot -= scaled * m.entry(at + j);
            m.entry(at + j) = scaled;
        }
        m.entry(at + i) = larger(pivot, Pack{}) + REGULARISATION * diagonal + 1e-100;
        m.row(i, INVERSE_PIVOT) = 1 / m.entry(at + i);
    }
}

// Forward substitution. A bounded row's RESIDUAL becomes the speed that it lacks once the linear rows hold.
INLINE void eliminate(const Mechanism& m, int linear, int end) {
    for (int i = m.span(FIRST_ROW); i < end; ++i) {
        int first = m.plan(i, ROW_COLUMN), at = m.plan(i, ROW_OFFSET) + first, count = smaller(i, linear) - first;
        m.row(i, RESIDUAL) -= inner<ROW_WORDS>(m.matrix, at, m.rows, first * ROW_WORDS + RESIDUAL, count);
        m.row(i, CHANGE) = i < linear ? m.row(i, RESIDUAL) * m.row(i, INVERSE_PIVOT) : Pack{};
    }
}

// Back substitution. It leaves in CHANGE the impulse that each row adds.
INLINE void substitute(const Mechanism& m, int linear, int end) {
    for (int i = end - 1; i > m.span(FIRST_ROW); --i) {
        int at = m.plan(i, ROW_OFFSET), last = smaller(i, linear);
        Pack change = m.row(i, CHANGE);
        for (int j = m.plan(i, ROW_COLUMN); j < last; ++j) m.row(j, CHANGE) -= m.entry(at + j) * change;
    }
}

// Each bounded row keeps its speed within its range, with an impulse within its own.
INLINE void relax(const Mechanism& m, int linear, int end) {
    Pack first_work = {};
    PackMask busy = first_work == 0;
    for (int round = 0; round < MOST_ROUNDS && in_any(busy); ++round) {
        Pack work = {};
        for (int i = linear; i < end; ++i) {
            int at = m.plan(i, ROW_OFFSET);
            Pack applied = m.row(i, IMPULSE) + m.row(i, CHANGE), unaided = -m.row(i, RESIDUAL) - applied * m.entry(at + i);
            Pack wanted = (clamp(unaided, m.row(i, MIN_SPEED), m.row(i, MAX_SPEED)) - unaided) * m.row(i, INVERSE_PIVOT);
            Pack change = clamp(wanted, m.row(i, MIN_IMPULSE), m.row(i, MAX_IMPULSE)) - applied;
            PackMask moves = busy & (change != 0);
            if (!in_any(moves)) continue;
            m.row(i, CHANGE) = moves ? m.row(i, CHANGE) + change : m.row(i, CHANGE);
            work = moves ? work + change * change * m.entry(at + i) : work;
            for (int j = linear; j < end; ++j) {
                Pack lacking = m.row(j, RESIDUAL);
                m.row(j, RESIDUAL) = moves ? lacking - m.entry(j <= i ? at + j : m.plan(j, ROW_OFFSET) + i) * change : lacking;
            }
        }
        first_work = larger(first_work, work);
        busy = work > 1e-9 * first_work;
    }
}

INLINE void apply_changes(const Mechanism& m, int end) {
    for (int i = m.span(FIRST_ROW); i < end; ++i) m.apply_impulse(i, m.row(i, CHANGE));
}

// Supplies the RESIDUAL of the linear rows before `end`, with the least change to the links by mass.
INLINE void solve_linear_rows(const Mechanism& m, int end) { eliminate(m, end, end), substitute(m, end, end), apply_changes(m, end); }

// Corrects the links' velocities, and adds the impulses to IMPULSE. A linear row's target is its MIN_SPEED.
INLINE void solve_rows(const Mechanism& m) {
    int first = m.span(FIRST_ROW), linear = m.span(END_LINEAR), end = m.span(END_ROW);
    for (int i = first; i < end; ++i)
        m.row(i, RESIDUAL) = (i < linear ? m.row(i, MIN_SPEED) - m.row(i, COMPLIANCE) * m.row(i, IMPULSE) : Pack{}) - m.speed(i);
    eliminate(m, linear, end), relax(m, linear, end), substitute(m, linear, end), apply_changes(m, end);
    for (int i = first; i < end; ++i) m.row(i, IMPULSE) += m.row(i, CHANGE);
}

// Redundant rows may ask for slightly different things, and would oppose each other with huge impulses. This takes
// from the targets the part that no motion can meet.
INLINE void reconcile_targets(const Mechanism& m) {
    int first = m.span(FIRST_ROW), linear = m.span(END_LINEAR);
    for (int i = first; i < linear; ++i) m.row(i, RESIDUAL) = m.row(i, MIN_SPEED);
    eliminate(m, linear, linear), substitute(m, linear, linear);
    for (int i = first; i < linear; ++i) m.row(i, MIN_SPEED) -= REGULARISATION * m.row(i, DIAGONAL) * m.row(i, CHANGE);
}
