/* fm_rises has a bit for each of `count` running sums, up to 64 and a multiple of eight: whether it
   exceeds the one before it by `least` or more. */
#ifndef FASTMARGIN_LEVEL_SETS_H
#define FASTMARGIN_LEVEL_SETS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __AVX2__
#include <immintrin.h>

static inline uint64_t fm_rises(const int32_t *sums, ptrdiff_t count, int32_t least) {
    uint64_t bits = 0;
    for (ptrdiff_t b = 0; b < count; b += 8) {
        __m256i rise = _mm256_sub_epi32(_mm256_loadu_si256((const __m256i *)(sums + b)),
                                        _mm256_loadu_si256((const __m256i *)(sums + b - 1)));
        __m256i enough = _mm256_cmpgt_epi32(rise, _mm256_set1_epi32(least - 1));
        bits |= (uint64_t)_mm256_movemask_ps(_mm256_castsi256_ps(enough)) << b;
    }
    return bits;
}

#else
static inline uint64_t fm_rises(const int32_t *sums, ptrdiff_t count, int32_t least) {
    uint64_t bits = 0;
    for (ptrdiff_t b = 0; b < count; b++) {
        if (b % 8 == 0 && b && sums[b + 7] - sums[b - 1] < least) b += 7;
        else bits |= (uint64_t)((int64_t)sums[b] - sums[b - 1] >= least) << b;
    }
    return bits;
}
#endif

#endif
