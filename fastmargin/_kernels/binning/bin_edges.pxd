cdef enum:  # a column's extremes, arranged so that those of two shards merge by a maximum
    NEGATED_LOW  # of the finite values
    HIGH
    HAS_NAN
    HAS_MINUS_INFINITY
    HAS_PLUS_INFINITY
    N_EXTREMES
