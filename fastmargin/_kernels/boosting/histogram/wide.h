/* A bin's sums as four integers: gradient, Hessian, count and a spare one.

   fm_add_quad adds a row's to a bin's.
   fm_flush_quads puts the running sums of `size` bins, a multiple of eight, into three planes, and
   clears the bins. */
#ifndef FASTMARGIN_WIDE_H
#define FASTMARGIN_WIDE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __AVX2__
#include <immintrin.h>

typedef __m128i fm_quad;

static inline fm_quad fm_quad_of(int32_t gradient, int32_t hessian, int32_t count) {
    return _mm_setr_epi32(gradient, hessian, count, 0);
}

static inline void fm_add_quad(fm_quad *bin, fm_quad row) { *bin = _mm_add_epi32(*bin, row); }

static inline void fm_flush_quads(fm_quad *bins, ptrdiff_t size, int32_t *planes) {
    __m128i total = _mm_setzero_si128();
    for (ptrdiff_t b = 0; b < size; b += 8) {
        __m128i sums[8];
        __m256i both[4];
        for (int k = 0; k < 8; k++) sums[k] = total = _mm_add_epi32(total, bins[b + k]);
        for (int k = 0; k < 4; k++) {
            both[k] = _mm256_inserti128_si256(_mm256_castsi128_si256(sums[k]), sums[k + 4], 1);
            _mm256_storeu_si256((__m256i *)(bins + b) + k, _mm256_setzero_si256());
        }
        __m256i front = _mm256_unpacklo_epi32(both[0], both[1]);
        __m256i back = _mm256_unpacklo_epi32(both[2], both[3]);
        __m256i counts = _mm256_unpacklo_epi64(_mm256_unpackhi_epi32(both[0], both[1]),
                                               _mm256_unpackhi_epi32(both[2], both[3]));
        _mm256_storeu_si256((__m256i *)(planes + b), _mm256_unpacklo_epi64(front, back));
        _mm256_storeu_si256((__m256i *)(planes + size + b), _mm256_unpackhi_epi64(front, back));
        _mm256_storeu_si256((__m256i *)(planes + 2 * size + b), counts);
    }
}

#else
typedef struct { uint32_t sums[4]; } fm_quad; /* free to wrap */

static inline fm_quad fm_quad_of(int32_t gradient, int32_t hessian, int32_t count) {
    fm_quad quad = {{gradient, hessian, count, 0}};
    return quad;
}

static inline void fm_add_quad(fm_quad *bin, fm_quad row) {
    for (int k = 0; k < 4; k++) bin->sums[k] += row.sums[k];
}

static inline void fm_flush_quads(fm_quad *bins, ptrdiff_t size, int32_t *planes) {
    fm_quad total = {{0, 0, 0, 0}};
    for (ptrdiff_t b = 0; b < size; b++) {
        fm_add_quad(&total, bins[b]);
        for (int k = 0; k < 3; k++) planes[k * size + b] = total.sums[k];
    }
    memset(bins, 0, size * sizeof(fm_quad));
}
#endif

#endif
