/* The set bits of a word: how many there are, and where the lowest is, if there is one. */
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

#if defined(__POPCNT__) || (defined(__aarch64__) && !defined(_MSC_VER))
#define fm_set_bits(word) __builtin_popcountll(word)
#else
static inline int fm_set_bits(uint64_t word) {
    word -= word >> 1 & 0x5555555555555555u;
    word = (word & 0x3333333333333333u) + (word >> 2 & 0x3333333333333333u);
    return (int)(((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0Fu) * 0x0101010101010101u >> 56);
}
#endif

#endif
