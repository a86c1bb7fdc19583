/* The vector operations of the sweep that compilers do not find by themselves. */
#ifndef FASTMARGIN_BYTE_VECTORS_H
#define FASTMARGIN_BYTE_VECTORS_H

#include <stdint.h>

/* fm_bytes is a vector of signed bytes, and fm_repeat fills one from four equal bytes.
   fm_move(at, from, x, cut, to) is, for each byte, at == from && x > cut ? to : at.
   The caller sees to it that `to` exceeds every byte of `at`, as an unsigned number. */
#if defined(__AVX512BW__)
#include <immintrin.h>
typedef __m512i fm_bytes;
#define fm_repeat(four) _mm512_set1_epi32((int)(four))
#define fm_read_bytes(source) _mm512_load_si512(source)
#define fm_write_bytes(target, bytes) _mm512_store_si512(target, bytes)
#define fm_and _mm512_and_si512
static inline fm_bytes fm_move(fm_bytes at, fm_bytes from, fm_bytes x, fm_bytes cut, fm_bytes to) {
    __mmask64 moving = _mm512_mask_cmpeq_epi8_mask(_mm512_cmpgt_epi8_mask(x, cut), at, from);
    return _mm512_mask_mov_epi8(at, moving, to);
}
#elif defined(__AVX2__)
#include <immintrin.h>
typedef __m256i fm_bytes;
#define fm_repeat(four) _mm256_set1_epi32((int)(four))
#define fm_read_bytes(source) _mm256_load_si256((const __m256i *)(source))
#define fm_write_bytes(target, bytes) _mm256_store_si256((__m256i *)(target), bytes)
#define fm_and _mm256_and_si256
static inline fm_bytes fm_move(fm_bytes at, fm_bytes from, fm_bytes x, fm_bytes cut, fm_bytes to) {
    fm_bytes moving = fm_and(_mm256_cmpgt_epi8(x, cut), _mm256_cmpeq_epi8(at, from));
    return _mm256_blendv_epi8(at, to, moving);
}
#elif defined(__SSE2__) || defined(_M_X64)
#include <emmintrin.h>
typedef __m128i fm_bytes;
#define fm_repeat(four) _mm_set1_epi32((int)(four))
#define fm_read_bytes(source) _mm_load_si128((const __m128i *)(source))
#define fm_write_bytes(target, bytes) _mm_store_si128((__m128i *)(target), bytes)
#define fm_and _mm_and_si128
static inline fm_bytes fm_move(fm_bytes at, fm_bytes from, fm_bytes x, fm_bytes cut, fm_bytes to) {
    fm_bytes moving = fm_and(_mm_cmpgt_epi8(x, cut), _mm_cmpeq_epi8(at, from));
    return _mm_max_epu8(at, fm_and(moving, to));
}
#elif defined(__ARM_NEON)
#include <arm_neon.h>
typedef int8x16_t fm_bytes;
#define fm_repeat(four) vreinterpretq_s8_u32(vdupq_n_u32(four))
#define fm_read_bytes(source) vld1q_s8((const int8_t *)(source))
#define fm_write_bytes(target, bytes) vst1q_s8((int8_t *)(target), bytes)
#define fm_and vandq_s8
static inline fm_bytes fm_move(fm_bytes at, fm_bytes from, fm_bytes x, fm_bytes cut, fm_bytes to) {
    return vbslq_s8(vandq_u8(vcgtq_s8(x, cut), vceqq_s8(at, from)), to, at);
}
#else
typedef int8_t fm_bytes;
#define fm_repeat(four) ((int8_t)(four))
#define fm_read_bytes(source) (*(const int8_t *)(source))
#define fm_write_bytes(target, bytes) (*(int8_t *)(target) = (bytes))
#define fm_and(a, b) ((int8_t)((a) & (b)))
static inline fm_bytes fm_move(fm_bytes at, fm_bytes from, fm_bytes x, fm_bytes cut, fm_bytes to) {
    return ((at == from) & (x > cut)) ? to : at;
}
#endif

/* How many of 16 increasing numbers, which start on a cache line, are below x. */
#if defined(__AVX512BW__)
static inline int fm_floats_below(const float *cuts, float x) {
    return _mm_popcnt_u32(_mm512_cmp_ps_mask(_mm512_set1_ps(x), _mm512_load_ps(cuts), _CMP_GT_OQ));
}
static inline int fm_doubles_below(const double *cuts, double x) {
    const double *half = cuts + 8 * (x > cuts[7]);
    __mmask8 below = _mm512_cmp_pd_mask(_mm512_set1_pd(x), _mm512_load_pd(half), _CMP_GT_OQ);
    return (int)(half - cuts) + _mm_popcnt_u32(below);
}
#elif defined(__AVX2__)
#define fm_above_ps(x, cuts) _mm256_castps_si256(_mm256_cmp_ps(x, _mm256_load_ps(cuts), _CMP_GT_OQ))
#define fm_above_pd(x, cuts) _mm256_castpd_si256(_mm256_cmp_pd(x, _mm256_load_pd(cuts), _CMP_GT_OQ))
static inline int fm_floats_below(const float *cuts, float x) {
    __m256 all = _mm256_set1_ps(x);
    __m256i below = _mm256_packs_epi32(fm_above_ps(all, cuts), fm_above_ps(all, cuts + 8));
    return _mm_popcnt_u32((unsigned)_mm256_movemask_epi8(below)) >> 1;
}
static inline int fm_doubles_below(const double *cuts, double x) {
    __m256d all = _mm256_set1_pd(x);
    __m256i low = _mm256_blend_epi32(fm_above_pd(all, cuts), fm_above_pd(all, cuts + 4), 0xAA);
    __m256i top = _mm256_blend_epi32(fm_above_pd(all, cuts + 8), fm_above_pd(all, cuts + 12), 0xAA);
    return _mm_popcnt_u32((unsigned)_mm256_movemask_epi8(_mm256_packs_epi32(low, top))) >> 1;
}
#else
#define FM_COUNT_BELOW(name, type)                                     \
    static inline int name(const type *cuts, type x) {                 \
        int at = 4 * ((x > cuts[3]) + (x > cuts[7]) + (x > cuts[11])); \
        cuts += at;                                                    \
        return at + (x > cuts[0]) + (x > cuts[1]) + (x > cuts[2]) + (x > cuts[3]); \
    }
FM_COUNT_BELOW(fm_floats_below, float)
FM_COUNT_BELOW(fm_doubles_below, double)
#endif

#endif
