/* For the CPU's stages, to be included first. */
#pragma once

/* No value is NaN, and sums may go in any order. Told so, gcc vectorises them, and clamps with two
 * instructions, not six. */
#ifndef __clang__
#pragma GCC optimize("finite-math-only", "no-signed-zeros", "associative-math")
#endif
