cpdef enum Family:
    LOGISTIC
    BOOSTING
    EXPONENTIAL
    HINGE
    SQUARED_HINGE
    SQUARED
    SAVAGE
    TABLE


cpdef enum Piece:  # the cubics of one cell of a table; each "wrong" one is for negative margins
    RIGHT_GRADIENT
    RIGHT_CURVATURE
    WRONG_GRADIENT
    WRONG_CURVATURE
    RIGHT_VALUE
    WRONG_VALUE
    TAIL
    PIECES


cdef enum:
    CELL_BITS = 7  # a table has 2**7 cells for each doubling of 1 + |v| / scale


cdef struct Shape:
    Family family
    double width
    double rate  # 1 / width, the paper's a
    const double* cubics  # (cells + 1, PIECES, 4); the extra cell holds what lies past the end
    double table_rate  # rate / the table's scale
    double table_end  # 1 + |v| * table_rate at the last knot
    Py_ssize_t cells


cdef class Curve:
    cdef Shape shape
    cdef object cubics
