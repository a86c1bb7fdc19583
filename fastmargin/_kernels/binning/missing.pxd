from libc.math cimport fabs


cdef enum Missing:  # which values of a numeric column are missing
    NAN_ALONE
    ZERO_TOO
    NOTHING  # NaN is read as zero


cdef inline Missing missing_of(settings) except *:
    return <Missing><int>("nan", "zero", "none").index(settings.missing)


cdef inline bint is_zero(double value) noexcept nogil:
    """As LightGBM has it, so that its files mean the same to both."""
    return fabs(value) <= <double><float>1e-35
