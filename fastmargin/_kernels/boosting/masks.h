/* Sets of rows as bits: 64 byte codes become a word, and a word becomes row numbers. */
#ifndef FASTMARGIN_MASKS_H
#define FASTMARGIN_MASKS_H

#include <stdint.h>
#include <string.h>

#include "runtime/bits.h"

/* fm_within: which of 64 codes lie from `low` to `low + span`.
   fm_among: which are in a set, where code c is bit (c >> 4 & 7) of byte (c >> 7 << 4 | c & 15).
   fm_list_eight: the positions of a byte's set bits plus `first`, then anything up to eight. */
#ifdef __AVX2__
#include <immintrin.h>
#define FM_TESTS_SETS 1

static inline uint64_t fm_word_of(__m256i front, __m256i back) {
    return (uint32_t)_mm256_movemask_epi8(front) |
           (uint64_t)(uint32_t)_mm256_movemask_epi8(back) << 32;
}

static inline __m256i fm_within_half(const uint8_t *codes, uint8_t low, uint8_t span) {
    __m256i above = _mm256_sub_epi8(_mm256_loadu_si256((const __m256i *)codes),
                                    _mm256_set1_epi8((char)low));
    return _mm256_cmpeq_epi8(_mm256_min_epu8(above, _mm256_set1_epi8((char)span)), above);
}

static inline uint64_t fm_within(const uint8_t *codes, uint8_t low, uint8_t span) {
    return fm_word_of(fm_within_half(codes, low, span), fm_within_half(codes + 32, low, span));
}

static inline __m256i fm_among_half(__m256i codes, const uint8_t *set) {
    __m256i lower = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)set));
    __m256i upper = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)set + 1));
    /* A shuffle gives 0 where the top bit of its index is set. */
    __m256i bytes = _mm256_or_si256(
        _mm256_shuffle_epi8(lower, codes),
        _mm256_shuffle_epi8(upper, _mm256_xor_si256(codes, _mm256_set1_epi8(-128))));
    __m256i bit = _mm256_shuffle_epi8(
        _mm256_set1_epi64x((int64_t)0x8040201008040201u),
        _mm256_and_si256(_mm256_srli_epi16(codes, 4), _mm256_set1_epi8(7)));
    return _mm256_cmpeq_epi8(_mm256_and_si256(bytes, bit), bit);
}

static inline uint64_t fm_among(const uint8_t *codes, const uint8_t *set) {
    return fm_word_of(fm_among_half(_mm256_loadu_si256((const __m256i *)codes), set),
                      fm_among_half(_mm256_loadu_si256((const __m256i *)codes + 1), set));
}

#else
#define FM_TESTS_SETS 0
#define fm_among(codes, set) ((void)(codes), 0)

static inline uint64_t fm_within(const uint8_t *codes, uint8_t low, uint8_t span) {
    uint8_t inside[64];
    uint64_t eight, word = 0;
    for (int k = 0; k < 64; k++) inside[k] = (uint8_t)(codes[k] - low) <= span;
    for (int k = 0; k < 64; k += 8) {
        memcpy(&eight, inside + k, 8);
        word |= eight * 0x0102040810204080u >> 56 << k; /* gathers one bit from each byte */
    }
    return word;
}
#endif

/* For each byte, the positions of its set bits. */
#define FM_PLACE(m, k) ((uint64_t)((m) >> k & 1) * k << 8 * FM_ONES_BELOW(m, k))
#define FM_PLACES(m) (FM_PLACE(m, 1) | FM_PLACE(m, 2) | FM_PLACE(m, 3) | FM_PLACE(m, 4) | \
                      FM_PLACE(m, 5) | FM_PLACE(m, 6) | FM_PLACE(m, 7))
static const uint64_t fm_places[256] = FM_EVERY_BYTE(FM_PLACES);

static inline void fm_list_eight(uint8_t bits, uint32_t first, uint32_t *rows) {
#ifdef __AVX2__
    __m256i places = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)(fm_places + bits)));
    _mm256_storeu_si256((__m256i *)rows, _mm256_add_epi32(places, _mm256_set1_epi32((int)first)));
#else
    uint8_t places[8];
    memcpy(places, fm_places + bits, 8);
    for (int k = 0; k < 8; k++) rows[k] = first + places[k];
#endif
}

#endif
