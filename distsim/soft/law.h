// The normal force of Hertz and of Johnson, Kendall and Roberts, without units. With the reduced radius R and
// the modulus E, a depth is an overlap over R, a width is the radius of contact over R, and a force is in E R^2.
//
// With x^2 the width, depth = x^4 - s^3 x and force = 4/3 x^6 - 2 s^3 x^3. The stickiness s is 0 for Hertz.
#include "contacts/pair.h"

// Each round quarters the error of the exponent. Library functions would differ between devices.
INLINE Lanes cube_root(Lanes z) {
    Lanes y = square_root(square_root(z));
    ROLLED for (int round = 0; round < 11; ++round) y = square_root(square_root(y * z));
    return y;
}

// The most tension is 3/4 s^6.
INLINE Lanes stickiness_for(Lanes pull_off) { return cube_root(square_root(pull_off * real(4. / 3))); }

INLINE Lanes depth_under(Lanes force, Lanes s) {
    Lanes s3 = s * s * s, x3 = (s3 + square_root(larger(s3 * s3 + force * real(4. / 3), Lanes{}))) * real(0.75);
    return cube_root(x3) * (x3 - s3);
}

// Of the neck when it snaps: x over s, and the depth over s^4.
constexpr double SNAP_ROOT = 0.6299605249, SNAP_DEPTH = -0.4724703937;

struct Elastic {
    LaneMask touches;
    Lanes root, width, force;
    Lanes load;  // What friction is proportional to.
    // The dashpot is proportional to x, so its impulse is a change in the integral of x over the depth. Taking
    // it so keeps the restitution right in few sub-steps. The integral starts at the first touch.
    Lanes damped;

    // `ahead` is the depth that half a sub-step will add.
    INLINE Elastic(Lanes depth, Lanes ahead, Lanes s, Lanes last_width) {
        Lanes zero = {};
#if WITH_COHESION
        Lanes s2 = s * s, s3 = s2 * s, beyond = larger(depth - s2 * s2 * real(SNAP_DEPTH), zero), neck = s * real(SNAP_ROOT);
        touches = (depth > zero) | ((last_width > zero) & (beyond > zero));
        // With y = x - neck, y^2 (y^2 + 4 neck y + 6 neck^2) = beyond. The first guess is within 4%.
        Lanes half = neck * real(1.224744871), y = square_root(half * half + square_root(beyond)) - half;
        UNROLL for (int round = 0; round < 2; ++round) {
            Lanes slope = 4 * y * (y * (y + 3 * neck) + 3 * neck * neck);
            y -= (y * y * (y * (y + 4 * neck) + 6 * neck * neck) - beyond) * inverse_or_zero(slope);
        }
        root = touches ? neck + y : zero, width = root * root;
        Lanes cube = width * root, x = touches ? root : neck;
        force = cube * (cube * real(4. / 3) - 2 * s3), load = touches ? force + s3 * s3 * real(1.5) : zero;
        // The force jumps at the first touch and at the snap. Each counts from its own moment within the sub-step.
        LaneMask begins = touches & (last_width == zero), snaps = (last_width > zero) & (root == zero);
        Lanes past = magnitude(begins ? depth : depth - s2 * s2 * real(SNAP_DEPTH)), stride = 2 * magnitude(ahead);
        Lanes late = past < stride ? past / stride - real(0.5) : zero;
        force += s3 * s3 * (begins ? late * real(-2. / 3) : snaps ? late * real(5. / 12) : zero);
        damped = x * x * (x * x * x * real(0.8) - s3 * real(0.5)) - s2 * s3 * real(0.3) + root * ahead;
        damped = touches | (last_width > zero) ? damped : zero;
#else
        touches = depth > zero, depth = larger(depth, zero);
        width = square_root(depth), root = square_root(width);
        load = force = depth * width * real(4. / 3);
        damped = root * larger(fused(depth, every_lane(0.8), ahead), zero);
#endif
    }
};
