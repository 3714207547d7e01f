#pragma once

/* Picks from two vectors by index. @Indices is a vector of integers of their shape. */
#ifdef __clang__
#define CF_SHUFFLE(Indices, a, b, ...) __builtin_shufflevector (a, b, __VA_ARGS__)
#else
#define CF_SHUFFLE(Indices, a, b, ...) __builtin_shuffle (a, b, (Indices){ __VA_ARGS__ })
#endif
