/* The two shuffles of tree growing that no compiler finds by itself. */
#ifndef FASTMARGIN_GROWTH_VECTORS_H
#define FASTMARGIN_GROWTH_VECTORS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __AVX2__
#include <immintrin.h>
#define FM_DEALS_EIGHT 1

/* For each mask, the lanes as nibbles: those of the 0 bits from the front, the rest from the back. */
#define FM_ONES(m) ((m & 1) + (m >> 1 & 1) + (m >> 2 & 1) + (m >> 3 & 1) + (m >> 4 & 1) + \
                    (m >> 5 & 1) + (m >> 6 & 1))
#define FM_LANE(m, k) (k##u << 4 * (((m) >> k & 1 ? 7 : k) - FM_ONES(((m) & ((1 << k) - 1)))))
#define FM_ORDER(m) (FM_LANE(m, 1) | FM_LANE(m, 2) | FM_LANE(m, 3) | FM_LANE(m, 4) | \
                     FM_LANE(m, 5) | FM_LANE(m, 6) | FM_LANE(m, 7))
#define FM_ORDERS4(m) FM_ORDER(m), FM_ORDER(m + 1), FM_ORDER(m + 2), FM_ORDER(m + 3)
#define FM_ORDERS16(m) FM_ORDERS4(m), FM_ORDERS4(m + 4), FM_ORDERS4(m + 8), FM_ORDERS4(m + 12)
#define FM_ORDERS64(m) FM_ORDERS16(m), FM_ORDERS16(m + 16), FM_ORDERS16(m + 32), FM_ORDERS16(m + 48)
static const uint32_t fm_orders[256] = {FM_ORDERS64(0), FM_ORDERS64(64), FM_ORDERS64(128),
                                        FM_ORDERS64(192)};

/* Deal eight rows: those of the mask's 0 bits up from `front`, the others down from `back`.
   Writes eight lanes at each end, and returns the number of 1 bits. */
static inline ptrdiff_t fm_deal_eight(const uint32_t *rows, size_t mask, uint32_t *front,
                                      uint32_t *back) {
    __m256i order = _mm256_srlv_epi32(_mm256_set1_epi32((int)fm_orders[mask]),
                                      _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
    __m256i dealt = _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const __m256i *)rows), order);
    _mm256_storeu_si256((__m256i *)front, dealt);
    _mm256_storeu_si256((__m256i *)(back - 8), dealt);
    return (ptrdiff_t)_mm_popcnt_u64(mask);
}

typedef __m256i fm_carry;
static inline fm_carry fm_no_carry(void) { return _mm256_setzero_si256(); }

/* The running sums of four cells, going on from the carry, and the cells cleared. */
static inline __m256i fm_run_four(uint64_t *cells, fm_carry *carry) {
    __m256i sums = _mm256_loadu_si256((const __m256i *)cells);
    _mm256_storeu_si256((__m256i *)cells, _mm256_setzero_si256());
    sums = _mm256_add_epi64(sums, _mm256_slli_si256(sums, 8));
    __m256i ends = _mm256_shuffle_epi32(sums, 0xEE);
    __m256i swapped = _mm256_permute2x128_si256(ends, ends, 1);
    sums = _mm256_add_epi64(sums, _mm256_blend_epi32(_mm256_setzero_si256(), swapped, 0xF0));
    sums = _mm256_add_epi64(sums, *carry);
    *carry = _mm256_add_epi64(*carry, _mm256_add_epi64(ends, swapped));
    return sums;
}

/* The running sums of eight cells as their low and high halves, and the cells cleared. */
static inline void fm_run_eight(uint64_t *cells, fm_carry *carry, uint32_t *low, uint32_t *high) {
    __m256 first = _mm256_castsi256_ps(fm_run_four(cells, carry));
    __m256 second = _mm256_castsi256_ps(fm_run_four(cells + 4, carry));
    __m256 front = _mm256_permute2f128_ps(first, second, 0x20);
    __m256 back = _mm256_permute2f128_ps(first, second, 0x31);
    _mm256_storeu_ps((float *)low, _mm256_shuffle_ps(front, back, 0x88));
    _mm256_storeu_ps((float *)high, _mm256_shuffle_ps(front, back, 0xDD));
}

#else
#define FM_DEALS_EIGHT 0
#define fm_deal_eight(rows, mask, front, back) 0

typedef uint64_t fm_carry;
static inline fm_carry fm_no_carry(void) { return 0; }

static inline void fm_run_eight(uint64_t *cells, fm_carry *carry, uint32_t *low, uint32_t *high) {
    for (int k = 0; k < 8; k++) {
        *carry += cells[k];
        cells[k] = 0;
        low[k] = (uint32_t)*carry;
        high[k] = (uint32_t)(*carry >> 32);
    }
}
#endif

#endif
