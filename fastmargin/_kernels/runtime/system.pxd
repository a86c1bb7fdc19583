from libc.stdint cimport int64_t


cdef extern from "runtime/platform.h" nogil:
    ctypedef void Inlined "FM_ALWAYS_INLINE void"

    int64_t atomic_load "fm_load" (int64_t* cell) noexcept
    void atomic_store "fm_store" (int64_t* cell, int64_t value) noexcept
    int64_t atomic_fetch_add "fm_fetch_add" (int64_t* cell, int64_t step) noexcept
    void cpu_pause "fm_pause" () noexcept
    void yield_core "fm_yield" () noexcept
    void nap "fm_nap" (int microseconds) noexcept
    int64_t nanoseconds "fm_nanoseconds" () noexcept
    int64_t thread_nanoseconds "fm_thread_nanoseconds" () noexcept
    void prefetch "fm_prefetch" (const void* address) noexcept

    const char* COMPILED_PATH "FM_VECTOR_PATH"
