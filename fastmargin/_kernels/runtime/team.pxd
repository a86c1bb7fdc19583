from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t

from fastmargin._kernels.runtime.system cimport (
    atomic_fetch_add, atomic_load, atomic_store, cpu_pause, nanoseconds, nap, yield_core
)


cdef struct Counter:  # on a cache line of its own
    int64_t value
    char padding[120]


cdef struct JobState:  # what the threads of one job share
    Counter next_task
    Counter stopped
    Counter was_preempted
    int64_t next_poll
    void* team


cdef struct Member:  # one thread's view of a job
    int rank
    int size
    bint polls  # whether this is the thread that called run, which alone may see signals
    JobState* state


cdef struct Dispatch:  # from the leader to the threads that stand by
    int64_t job  # its serial number and its team size, in one word
    int64_t time
    int64_t active
    char padding[104]


cdef struct Report:  # and back
    int64_t finished
    int64_t wanted  # nanoseconds from the dispatch of each job to the end of each thread's part
    int64_t granted  # those of them in which the thread had a CPU
    int64_t clock_is_coarse
    char padding[96]


ctypedef void (*Job)(void* context, Member* member) noexcept nogil
ctypedef void (*Task)(void* context, Py_ssize_t index, Member* member) noexcept nogil


cdef class Team:
    cdef readonly int size
    cdef readonly int last_size
    cdef object error
    cdef bint held
    cdef JobState state
    cdef Dispatch dispatch
    cdef Report report
    cdef int64_t busy  # nanoseconds that jobs have run while the team was held
    cdef object backoff
    cdef Job job
    cdef void* context

    cdef int run(self, Job job, void* context, Py_ssize_t most_threads) except -1
    cdef int run_tasks(self, Task task, void* context, Py_ssize_t count, Py_ssize_t most) except -1
    cdef void abort(self, error) noexcept


cdef inline void wait_a_little(JobState* state, int64_t attempt) noexcept nogil:
    # Spinning for long starves the awaited thread when the cores are shared. But each yield to a
    # busy program costs its whole turn, whereas a thread that wakes from a nap goes first.
    cdef bint naps = atomic_load(&state.was_preempted.value)
    cdef int64_t start
    if attempt < (1000 if naps else 100):
        cpu_pause()
    elif naps or attempt >= 20000:
        nap(20 if attempt < 1100 else 100)
    else:
        start = nanoseconds()
        yield_core()
        if nanoseconds() - start > 500_000:
            atomic_store(&state.was_preempted.value, 1)


cdef inline bint wait_until(JobState* state, Counter* counter, int64_t value) noexcept nogil:
    """False means that the job was stopped and must return."""
    cdef int64_t attempt = 0
    while atomic_load(&counter.value) < value and not atomic_load(&state.stopped.value):
        wait_a_little(state, attempt)
        attempt += 1
    return not atomic_load(&state.stopped.value)


cdef inline void check_signals(JobState* state) noexcept with gil:
    try:
        PyErr_CheckSignals()
    except BaseException as error:
        (<Team>state.team).abort(error)


cdef inline void call_python(void* function, Py_ssize_t number, Member* member) noexcept with gil:
    """Call a Python function from a job. An error stops the job, and `run` raises it."""
    try:
        (<object>function)(number)
    except BaseException as error:
        (<Team>member.state.team).abort(error)


cdef inline bint interrupted(Member* member) noexcept nogil:
    """Whether the job must return, for Ctrl-C or an error. Costs a clock reading."""
    cdef JobState* state = member.state
    cdef int64_t now
    if member.polls:
        now = nanoseconds()
        if now >= state.next_poll:
            if state.next_poll:
                check_signals(state)
            state.next_poll = now + 50_000_000
    return atomic_load(&state.stopped.value) != 0


cdef inline int64_t next_task(Member* member) noexcept nogil:
    """0, 1, 2 and so on, each to whichever thread asks first."""
    return atomic_fetch_add(&member.state.next_task.value, 1)


cdef inline Py_ssize_t share_start(Py_ssize_t count, int part, int parts) noexcept nogil:
    """Where an even share of `count` items starts; the next part's start is its end."""
    return <Py_ssize_t>(<int64_t>count * part // parts)
