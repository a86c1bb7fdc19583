from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t

from fastmargin._kernels.runtime.system cimport (
    atomic_fetch_add, atomic_load, atomic_store, cpu_pause, nanoseconds, nap, yield_core
)


cdef struct Signal:  # a counter on a cache line of its own
    int64_t value
    char padding[120]


cdef struct Board:  # what the threads of one job share
    Signal next_task
    Signal stopped
    Signal lost_a_turn
    int64_t next_poll
    void* team


cdef struct Member:  # one thread's view of a job
    int rank
    int size
    int64_t barriers
    bint polls  # whether this is the thread that called run, which alone may see signals
    Board* board


cdef struct Post:  # from the leader to the threads that stand by
    int64_t job  # its serial number and its team size, in one word
    int64_t time
    int64_t active
    char padding[104]


cdef struct Report:  # and back
    int64_t finished
    int64_t wanted  # nanoseconds from the posting of each job to the end of each thread's part
    int64_t granted  # those of them in which the thread had a CPU
    int64_t clock_is_coarse
    char padding[96]


ctypedef void (*Job)(void* context, Member* member) noexcept nogil


cdef class Team:
    cdef readonly int size
    cdef readonly int last_size
    cdef object error
    cdef bint held
    cdef Board board
    cdef Post post
    cdef Report report
    cdef Job job
    cdef void* context

    cdef int run(self, Job job, void* context, Py_ssize_t most_threads) except -1
    cdef void abort(self, error) noexcept


cdef inline void wait_a_little(Board* board, int64_t attempt) noexcept nogil:
    # Spinning for long starves the awaited thread when the cores are shared. But each yield to a
    # busy program costs its whole turn, whereas a thread that wakes from a nap goes first.
    cdef bint naps = atomic_load(&board.lost_a_turn.value)
    cdef int64_t start
    if attempt < (1000 if naps else 100):
        cpu_pause()
    elif naps or attempt >= 20000:
        nap(20 if attempt < 1100 else 100)
    else:
        start = nanoseconds()
        yield_core()
        if nanoseconds() - start > 500_000:
            atomic_store(&board.lost_a_turn.value, 1)


cdef inline bint wait_until(Board* board, Signal* signal, int64_t value) noexcept nogil:
    """False means that the job was stopped and must return."""
    cdef int64_t attempt = 0
    while atomic_load(&signal.value) < value and not atomic_load(&board.stopped.value):
        wait_a_little(board, attempt)
        attempt += 1
    return not atomic_load(&board.stopped.value)


cdef inline void check_signals(Board* board) noexcept with gil:
    try:
        PyErr_CheckSignals()
    except BaseException as error:
        (<Team>board.team).abort(error)


cdef inline bint interrupted(Member* member) noexcept nogil:
    """Whether the job must return, for Ctrl-C or an error. Costs a clock reading."""
    cdef Board* board = member.board
    cdef int64_t now
    if member.polls:
        now = nanoseconds()
        if now >= board.next_poll:
            if board.next_poll:
                check_signals(board)
            board.next_poll = now + 50_000_000
    return atomic_load(&board.stopped.value) != 0


cdef inline int64_t next_task(Member* member) noexcept nogil:
    """0, 1, 2 and so on, each to whichever thread asks first."""
    return atomic_fetch_add(&member.board.next_task.value, 1)


cdef inline Py_ssize_t share_start(Py_ssize_t count, int part, int parts) noexcept nogil:
    """Where an even share of `count` items starts; the next part's start is its end."""
    return <Py_ssize_t>(<int64_t>count * part // parts)
