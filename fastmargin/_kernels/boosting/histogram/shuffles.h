/* The shuffles of histogram building that no compiler finds by itself.

   fm_pick reads 16 bytes into two words, in the given order.
   fm_flush puts the running sums of `size` cells, a multiple of eight, into three planes, or adds
   them to what is there, and clears the cells. */
#ifndef FASTMARGIN_SHUFFLES_H
#define FASTMARGIN_SHUFFLES_H

#include <stddef.h>
#include <stdint.h>

/* x86 reads either low byte of four of its registers in one instruction, if the word is in one. */
static inline uint64_t fm_next_two_bytes(uint64_t word) {
    word >>= 16;
#if defined(__x86_64__) && defined(__GNUC__)
    __asm__("" : "+Q"(word));
#endif
    return word;
}

/* Fetch a line that is not needed soon, without crowding the L1 cache. */
#ifdef __GNUC__
#define fm_prefetch_far(address) __builtin_prefetch(address, 0, 2)
#else
#define fm_prefetch_far(address) ((void)(address))
#endif

#ifdef __AVX2__
#include <immintrin.h>
#define FM_PICKS 1

static inline void fm_pick(const uint8_t *bytes, const uint8_t *order, uint64_t *words) {
    __m128i picked = _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)bytes),
                                      _mm_loadu_si128((const __m128i *)order));
    words[0] = (uint64_t)_mm_cvtsi128_si64(picked);
    words[1] = (uint64_t)_mm_extract_epi64(picked, 1);
}

static inline void fm_put_eight(int32_t *plane, __m256i sums, int adds) {
    if (adds) sums = _mm256_add_epi32(sums, _mm256_loadu_si256((const __m256i *)plane));
    _mm256_storeu_si256((__m256i *)plane, sums);
}

static inline void fm_flush(uint64_t *cells, ptrdiff_t size, int hessian_shift, int gradient_shift,
                            int adds, int32_t *planes) {
    const __m256i zero = _mm256_setzero_si256();
    const __m256i count_mask = _mm256_set1_epi32((1 << hessian_shift) - 1);
    const __m256i hessian_mask = _mm256_set1_epi32((1 << (gradient_shift - hessian_shift)) - 1);
    const __m256i top = _mm256_set1_epi32(gradient_shift - 32);
    const __m256i down = _mm256_set1_epi32(hessian_shift), up = _mm256_set1_epi32(32 - hessian_shift);
    __m256i carry = zero;
    for (ptrdiff_t b = 0; b < size; b += 8) {
        __m256i front = _mm256_loadu_si256((const __m256i *)(cells + b));
        __m256i back = _mm256_loadu_si256((const __m256i *)(cells + b + 4));
        _mm256_storeu_si256((__m256i *)(cells + b), zero);
        _mm256_storeu_si256((__m256i *)(cells + b + 4), zero);
        _mm_prefetch((const char *)(planes + 3 * (size + b)), _MM_HINT_T0); /* the next feature's */
        _mm_prefetch((const char *)(planes + 3 * (size + b) + 12), _MM_HINT_T0);
        __m256i outer = _mm256_permute2x128_si256(front, back, 0x20);
        __m256i inner = _mm256_permute2x128_si256(front, back, 0x31);
        /* Run over the four pairs, which gives the odd bins; the even ones follow from them. */
        __m256i seconds = _mm256_unpackhi_epi64(outer, inner);
        __m256i odd = _mm256_add_epi64(_mm256_unpacklo_epi64(outer, inner), seconds);
        odd = _mm256_add_epi64(odd, _mm256_slli_si256(odd, 8));
        __m256i ends = _mm256_shuffle_epi32(odd, 0xEE);
        __m256i swapped = _mm256_permute2x128_si256(ends, ends, 1);
        odd = _mm256_add_epi64(_mm256_add_epi64(odd, _mm256_blend_epi32(zero, swapped, 0xF0)), carry);
        carry = _mm256_add_epi64(carry, _mm256_add_epi64(ends, swapped));
        __m256i even = _mm256_sub_epi64(odd, seconds);
        __m256i low = _mm256_blend_epi32(even, _mm256_slli_epi64(odd, 32), 0xAA);
        __m256i high = _mm256_blend_epi32(_mm256_srli_epi64(even, 32), odd, 0xAA);
        __m256i middle = _mm256_or_si256(_mm256_srlv_epi32(low, down), _mm256_sllv_epi32(high, up));
        fm_put_eight(planes + b, _mm256_srav_epi32(high, top), adds);
        fm_put_eight(planes + size + b, _mm256_and_si256(middle, hessian_mask), adds);
        fm_put_eight(planes + 2 * size + b, _mm256_and_si256(low, count_mask), adds);
    }
}

#else
#define FM_PICKS 0
#define fm_pick(bytes, order, words) ((void)0)

static inline void fm_flush(uint64_t *cells, ptrdiff_t size, int hessian_shift, int gradient_shift,
                            int adds, int32_t *planes) {
    uint32_t count_mask = (1u << hessian_shift) - 1;
    uint32_t hessian_mask = (1u << (gradient_shift - hessian_shift)) - 1;
    int32_t *__restrict gradients = planes, *__restrict hessians = planes + size;
    int32_t *__restrict counts = planes + 2 * size;
    for (ptrdiff_t b = 1; b < size; b++) cells[b] += cells[b - 1];
    for (ptrdiff_t b = 0; b < (size & -8); b++) {
        int32_t gradient = (int32_t)(cells[b] >> 32) >> (gradient_shift - 32);
        int32_t hessian = (int32_t)((uint32_t)(cells[b] >> hessian_shift) & hessian_mask);
        int32_t count = (int32_t)((uint32_t)cells[b] & count_mask);
        /* Unsigned, since the sums of a run that is too long wrap. */
        gradients[b] = (int32_t)((adds ? (uint32_t)gradients[b] : 0) + gradient);
        hessians[b] = (int32_t)((adds ? (uint32_t)hessians[b] : 0) + hessian);
        counts[b] = (adds ? counts[b] : 0) + count;
        cells[b] = 0;
    }
}
#endif

#endif
