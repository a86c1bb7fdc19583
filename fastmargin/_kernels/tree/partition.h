/* Partition eight rows with one permutation. */
#ifndef FASTMARGIN_PARTITION_H
#define FASTMARGIN_PARTITION_H

#include <stddef.h>

#include "runtime/bits.h"

#ifdef __AVX2__
#include <immintrin.h>
#define FM_PARTITIONS_EIGHT 1

/* For each mask, the lanes as nibbles: those of the 0 bits from the front, the rest from the back. */
#define FM_LANE(m, k) (k##u << 4 * (((m) >> k & 1 ? 7 : k) - FM_ONES_BELOW(m, k)))
#define FM_ORDER(m) (FM_LANE(m, 1) | FM_LANE(m, 2) | FM_LANE(m, 3) | FM_LANE(m, 4) | \
                     FM_LANE(m, 5) | FM_LANE(m, 6) | FM_LANE(m, 7))
static const uint32_t fm_orders[256] = FM_EVERY_BYTE(FM_ORDER);

/* Put the rows of the mask's 0 bits up from `front`, the others down from `back`.
   Writes eight lanes at each end, and returns the number of 1 bits. */
static inline ptrdiff_t fm_partition_eight(const uint32_t *rows, size_t mask, uint32_t *front,
                                           uint32_t *back) {
    __m256i order = _mm256_srlv_epi32(_mm256_set1_epi32((int)fm_orders[mask]),
                                      _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
    __m256i moved = _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const __m256i *)rows), order);
    _mm256_storeu_si256((__m256i *)front, moved);
    _mm256_storeu_si256((__m256i *)(back - 8), moved);
    return (ptrdiff_t)_mm_popcnt_u64(mask);
}
#else
#define FM_PARTITIONS_EIGHT 0
#define fm_partition_eight(rows, mask, front, back) 0
#endif

#endif
