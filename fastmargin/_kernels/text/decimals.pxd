from libc.stdint cimport int64_t

cdef enum:
    MOST_CHARACTERS = 25  # of a number that is written
    OVERRUN = 8  # further bytes that writing it may spoil

# These say whether the characters from `at` to `end` are a number.
cdef bint read_integer(const char* at, const char* end, int64_t* result) noexcept
cdef bint read_float(const char* at, const char* end, double* result) except -1

# These return the end of what they wrote.
cdef char* write_integer(char* at, int64_t value) noexcept
cdef char* write_float(char* at, double value) except NULL
