/* The position of the lowest set bit of a word that is not zero. */
#ifndef FASTMARGIN_BITS_H
#define FASTMARGIN_BITS_H

#include <stdint.h>

#if defined(__GNUC__) || defined(__clang__)
#define fm_lowest_set_bit(word) __builtin_ctzll(word)
#else
#include <intrin.h>
static inline int fm_lowest_set_bit(uint64_t word) {
    unsigned long position;
    _BitScanForward64(&position, word);
    return (int)position;
}
#endif

#endif
