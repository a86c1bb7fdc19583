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

/* For constant tables: the set bits of byte m below bit k, and the value of f for every byte. */
#define FM_ONES(m) ((m & 1) + (m >> 1 & 1) + (m >> 2 & 1) + (m >> 3 & 1) + (m >> 4 & 1) + \
                    (m >> 5 & 1) + (m >> 6 & 1))
#define FM_ONES_BELOW(m, k) FM_ONES(((m) & ((1 << k) - 1)))
#define FM_4(f, m) f(m), f(m + 1), f(m + 2), f(m + 3)
#define FM_16(f, m) FM_4(f, m), FM_4(f, m + 4), FM_4(f, m + 8), FM_4(f, m + 12)
#define FM_64(f, m) FM_16(f, m), FM_16(f, m + 16), FM_16(f, m + 32), FM_16(f, m + 48)
#define FM_EVERY_BYTE(f) {FM_64(f, 0), FM_64(f, 64), FM_64(f, 128), FM_64(f, 192)}

#endif
