/* A flag for each of 256 bins, in a register where there is one so wide. */
#ifndef FASTMARGIN_OCCUPANCY_H
#define FASTMARGIN_OCCUPANCY_H

#include <stddef.h>
#include <stdint.h>

#include "runtime/bits.h"

#define FM_FLAG_IN(b, word) ((uint64_t)((b) >> 6 == word) << ((b) & 63))
#define FM_FLAG(b) {FM_FLAG_IN(b, 0), FM_FLAG_IN(b, 1), FM_FLAG_IN(b, 2), FM_FLAG_IN(b, 3)}
static const uint64_t fm_flag_of[256][4] = FM_EVERY_BYTE(FM_FLAG);

#ifdef __AVX2__
#include <immintrin.h>
typedef __m256i fm_flags;

static inline fm_flags fm_no_flags(void) { return _mm256_setzero_si256(); }

static inline fm_flags fm_with_flag(fm_flags flags, size_t b) {
    return _mm256_or_si256(flags, _mm256_loadu_si256((const __m256i *)fm_flag_of[b]));
}

static inline void fm_store_flags(fm_flags flags, uint64_t *words) {
    _mm256_storeu_si256((__m256i *)words, flags);
}
#else
typedef struct { uint64_t words[4]; } fm_flags;

static inline fm_flags fm_no_flags(void) { return (fm_flags){{0, 0, 0, 0}}; }

static inline fm_flags fm_with_flag(fm_flags flags, size_t b) {
    for (int k = 0; k < 4; k++) flags.words[k] |= fm_flag_of[b][k];
    return flags;
}

static inline void fm_store_flags(fm_flags flags, uint64_t *words) {
    for (int k = 0; k < 4; k++) words[k] = flags.words[k];
}
#endif

#endif
