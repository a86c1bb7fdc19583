/* The cells of a node with more than two classes: a mass for each class, in groups of four.
   Both versions add in the same order, so they give the same bits. */
#ifndef FASTMARGIN_CELLS_H
#define FASTMARGIN_CELLS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __AVX2__
#include <immintrin.h>

static inline int64_t fm_pour(int64_t *cell, int64_t *sums, ptrdiff_t width, int64_t keep) {
    __m256i total = _mm256_setzero_si256();
    ptrdiff_t k = 0;
    do {
        __m256i masses = _mm256_loadu_si256((const __m256i *)(cell + k));
        __m256i sum = _mm256_add_epi64(masses, _mm256_loadu_si256((const __m256i *)(sums + k)));
        _mm256_storeu_si256((__m256i *)(sums + k), sum);
        _mm256_storeu_si256((__m256i *)(cell + k),
                            _mm256_and_si256(masses, _mm256_set1_epi64x(keep)));
        total = _mm256_add_epi64(total, masses);
    } while ((k += 4) < width);
    __m128i half = _mm_add_epi64(_mm256_castsi256_si128(total), _mm256_extracti128_si256(total, 1));
    return _mm_cvtsi128_si64(_mm_add_epi64(half, _mm_unpackhi_epi64(half, half)));
}

static inline double fm_contrasts(const int64_t *sums, const double *weights, ptrdiff_t width,
                                  int count_bits, double left, double right) {
    /* An integer below 2**52 becomes a double by filling the empty mantissa of 2**52. */
    __m256d power = _mm256_set1_pd(4503599627370496.0), total = _mm256_setzero_pd();
    ptrdiff_t k = 0;
    do {
        __m256i whole = _mm256_srlv_epi64(_mm256_loadu_si256((const __m256i *)(sums + k)),
                                          _mm256_set1_epi64x(count_bits));
        __m256d own = _mm256_sub_pd(_mm256_or_pd(_mm256_castsi256_pd(whole), power), power);
        __m256d rest = _mm256_sub_pd(_mm256_loadu_pd(weights + k), own);
        __m256d contrast = _mm256_sub_pd(_mm256_mul_pd(own, _mm256_set1_pd(right)),
                                         _mm256_mul_pd(rest, _mm256_set1_pd(left)));
        total = _mm256_add_pd(total, _mm256_mul_pd(contrast, contrast));
    } while ((k += 4) < width);
    __m128d half = _mm_add_pd(_mm256_castpd256_pd128(total), _mm256_extractf128_pd(total, 1));
    return _mm_cvtsd_f64(_mm_add_sd(half, _mm_unpackhi_pd(half, half)));
}
#else
static inline int64_t fm_pour(int64_t *cell, int64_t *sums, ptrdiff_t width, int64_t keep) {
    int64_t total = 0;
    for (ptrdiff_t k = 0; k < width; k++) {
        int64_t mass = cell[k];
        sums[k] += mass;
        cell[k] = mass & keep;
        total += mass;
    }
    return total;
}

static inline double fm_contrasts(const int64_t *sums, const double *weights, ptrdiff_t width,
                                  int count_bits, double left, double right) {
    double total[4] = {0, 0, 0, 0};
    for (ptrdiff_t k = 0; k < width; k += 4) {
        for (int lane = 0; lane < 4; lane++) {
            double own = (double)(sums[k + lane] >> count_bits);
            double contrast = own * right - (weights[k + lane] - own) * left;
            total[lane] += contrast * contrast;
        }
    }
    return (total[0] + total[2]) + (total[1] + total[3]);
}
#endif

#endif
