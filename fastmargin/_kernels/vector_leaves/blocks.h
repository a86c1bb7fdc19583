/* Operations on blocks of eight 32-bit lanes. Compilers unroll so short a loop, and then leave it
   scalar.

   fm_add_block adds a block to another, or with a sign of -1 subtracts it.
   fm_run_eight adds eight cells' blocks to `sums` in turn, and writes each lane's eight running
   sums to its own plane. */
#ifndef FASTMARGIN_BLOCKS_H
#define FASTMARGIN_BLOCKS_H

#include <stddef.h>
#include <stdint.h>

#include "runtime/platform.h"

static inline void fm_add_block(uint32_t *total, const uint32_t *cell, int sign) {
#ifdef __GNUC__
    typedef uint32_t block __attribute__((vector_size(32), aligned(4), may_alias));
    if (sign > 0) *(block *)total += *(const block *)cell;
    else *(block *)total -= *(const block *)cell;
#else
    for (int k = 0; k < 8; k++) total[k] += (uint32_t)sign * cell[k];
#endif
}

#ifdef __AVX2__
#include <immintrin.h>
#define FM_TRANSPOSES 1

static inline FM_ALWAYS_INLINE void fm_run_eight(const uint32_t *table, const ptrdiff_t *cells,
                                                 uint32_t *sums, uint32_t *planes,
                                                 ptrdiff_t plane_size) {
    __m256i sum = _mm256_loadu_si256((const __m256i *)sums), rows[8], pairs[8], fours[8];
    for (int i = 0; i < 8; i++) {
        __m256i cell = _mm256_loadu_si256((const __m256i *)(table + cells[i]));
        rows[i] = sum = _mm256_add_epi32(sum, cell);
    }
    _mm256_storeu_si256((__m256i *)sums, sum);
    for (int i = 0; i < 8; i += 2) {
        pairs[i] = _mm256_unpacklo_epi32(rows[i], rows[i + 1]);
        pairs[i + 1] = _mm256_unpackhi_epi32(rows[i], rows[i + 1]);
    }
    for (int i = 0; i < 8; i += 2) {
        int first = (i & 4) + (i & 2) / 2;
        fours[i] = _mm256_unpacklo_epi64(pairs[first], pairs[first + 2]);
        fours[i + 1] = _mm256_unpackhi_epi64(pairs[first], pairs[first + 2]);
    }
    for (int k = 0; k < 4; k++) {
        _mm256_storeu_si256((__m256i *)(planes + k * plane_size),
                            _mm256_permute2x128_si256(fours[k], fours[k + 4], 0x20));
        _mm256_storeu_si256((__m256i *)(planes + (k + 4) * plane_size),
                            _mm256_permute2x128_si256(fours[k], fours[k + 4], 0x31));
    }
}
#else
#define FM_TRANSPOSES 0
#define fm_run_eight(table, cells, sums, planes, plane_size) ((void)0)
#endif

#endif
