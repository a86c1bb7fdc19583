/* What Cython cannot say about threads and CPUs: atomics, pauses, clocks and feature tests. */
#ifndef FASTMARGIN_PLATFORM_H
#define FASTMARGIN_PLATFORM_H

#include <stdint.h>

#ifdef _WIN32
#define NOMINMAX
#include <intrin.h>
#include <windows.h>
static inline int64_t fm_load(int64_t *cell) { return InterlockedOr64(cell, 0); }
static inline void fm_store(int64_t *cell, int64_t value) { InterlockedExchange64(cell, value); }
static inline int64_t fm_fetch_add(int64_t *cell, int64_t step) {
    return InterlockedExchangeAdd64(cell, step);
}
static inline void fm_pause(void) { YieldProcessor(); }
static inline void fm_yield(void) { SwitchToThread(); }
static inline void fm_nap(int microseconds) { Sleep((microseconds + 999) / 1000); }
static inline int64_t fm_nanoseconds(void) { return (int64_t)GetTickCount64() * 1000000; }
static inline int64_t fm_thread_nanoseconds(void) {
    FILETIME made, ended, kernel, user;
    GetThreadTimes(GetCurrentThread(), &made, &ended, &kernel, &user);
    int64_t high = (int64_t)kernel.dwHighDateTime + user.dwHighDateTime;
    return 100 * ((high << 32) + kernel.dwLowDateTime + user.dwLowDateTime);
}
#define fm_prefetch(address) PreFetchCacheLine(PF_TEMPORAL_LEVEL_1, address)
#else
#include <sched.h>
#include <time.h>
static inline int64_t fm_load(int64_t *cell) { return __atomic_load_n(cell, __ATOMIC_ACQUIRE); }
static inline void fm_store(int64_t *cell, int64_t value) {
    __atomic_store_n(cell, value, __ATOMIC_RELEASE);
}
static inline int64_t fm_fetch_add(int64_t *cell, int64_t step) {
    return __atomic_fetch_add(cell, step, __ATOMIC_ACQ_REL);
}
static inline void fm_pause(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}
static inline void fm_yield(void) { sched_yield(); }
static inline void fm_nap(int microseconds) {
    struct timespec length = {0, 1000L * microseconds};
    nanosleep(&length, NULL);
}
static inline int64_t fm_read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}
static inline int64_t fm_nanoseconds(void) { return fm_read_clock(CLOCK_MONOTONIC); }
static inline int64_t fm_thread_nanoseconds(void) { return fm_read_clock(CLOCK_THREAD_CPUTIME_ID); }
#define fm_prefetch(address) __builtin_prefetch(address)
#endif

/* For a function that is only quick once its constant arguments are known. */
#if defined(__GNUC__) || defined(__clang__)
#define FM_ALWAYS_INLINE __attribute__((always_inline))
#else
#define FM_ALWAYS_INLINE __forceinline
#endif

/* The instruction set that this translation unit is being compiled for. */
#if defined(__AVX512BW__)
#define FM_VECTOR_PATH "avx512"
#elif defined(__AVX2__)
#define FM_VECTOR_PATH "avx2"
#else
#define FM_VECTOR_PATH "baseline"
#endif

/* The widest instruction set that the CPU and the system offer: 0 baseline, 1 AVX2, 2 AVX-512. */
static inline int fm_vector_level(void) {
#if defined(_M_X64)
    if (!IsProcessorFeaturePresent(PF_AVX2_INSTRUCTIONS_AVAILABLE)) return 0;
    int registers[4];
    __cpuidex(registers, 7, 0);
    unsigned dq_bw_vl = 1u << 17 | 1u << 30 | 1u << 31;
    return 1 + (IsProcessorFeaturePresent(PF_AVX512F_INSTRUCTIONS_AVAILABLE) &&
                ((unsigned)registers[1] & dq_bw_vl) == dq_bw_vl);
#elif defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return 0;
    return 1 + (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                __builtin_cpu_supports("avx512vl"));
#else
    return 0;
#endif
}

#ifdef _OPENMP
#include <omp.h>
static inline int fm_openmp_version(void) { return _OPENMP; }
static inline int fm_region_size(void) { return omp_get_num_threads(); }
static inline int fm_thread_limit(void) { return omp_get_max_threads(); }
#else
static inline int fm_openmp_version(void) { return 0; }
static inline int fm_region_size(void) { return 1; }
static inline int fm_thread_limit(void) { return 1; }
#endif

/* A forked child hangs in GNU OpenMP unless the pool is released first; LLVM's copes by itself. */
#if defined(_OPENMP) && defined(__GNUC__) && __GNUC__ >= 9 && !defined(__clang__)
static inline int fm_release_pool(void) { return omp_pause_resource_all(omp_pause_soft); }
#else
static inline int fm_release_pool(void) { return 0; }
#endif

#endif
