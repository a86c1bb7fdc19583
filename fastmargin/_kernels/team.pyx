"""Run a function on several threads. This is the only module that uses OpenMP."""

from cython.parallel cimport parallel, threadid

from fastmargin._kernels.system cimport (
    OPENMP, atomic_store, region_size, release_pool, thread_limit, vector_level
)

cdef enum:
    DISMISSED = -1
    SIZE_BITS = 16  # a posted job is its serial number and its team size, in one word


cdef class Team:
    """Up to `size` threads, for use from one Python thread. OpenMP may grant fewer."""

    def __cinit__(self, int size):
        if not 1 <= size < 1 << SIZE_BITS:
            raise ValueError(f"A team has 1 to {(1 << SIZE_BITS) - 1} threads, not {size}.")
        self.size = size
        self.board.team = <void*>self

    def hold(self, function):
        """Call `function` with the threads standing by, so that its jobs start at once.

        They wait by our rules, not OpenMP's, whose spinning collapses on shared cores.
        """
        cdef void* team = <void*>self
        cdef int wanted = self.size
        cdef list call = [function]
        cdef void* call_address = <void*>call
        if self.held or wanted == 1:
            return function()
        self.held = True
        self.posted.value = 0
        with nogil, parallel(num_threads=wanted):
            lead_or_serve(team, call_address, threadid())
        self.held = False
        self.size = wanted
        raise_if_failed(self)
        return call[0]

    cdef int run(self, Job job, void* context, Py_ssize_t most_threads) except -1:
        cdef int size = max(1, min(self.size, most_threads))
        cdef void* team = <void*>self
        self.job, self.context = job, context
        self.board.next_task.value = self.board.stopped.value = 0
        self.board.next_poll = 0
        if size == 1:
            with nogil:
                take_part(team, 0, 1)
        elif self.held:
            with nogil:
                lead_job(team, size)
        else:
            with nogil, parallel(num_threads=size):
                take_part(team, threadid(), region_size())
        return raise_if_failed(self)

    cdef void abort(self, error) noexcept:
        self.error = error
        atomic_store(&self.board.stopped.value, 1)


cdef int raise_if_failed(Team team) except -1:
    error, team.error = team.error, None
    if error is not None:
        raise error
    return 0


cdef void take_part(void* team, int rank, int size) noexcept nogil:
    cdef Member member = Member(rank, size, 0, rank == 0, &(<Team>team).board)
    if rank == 0:
        (<Team>team).last_size = size
    (<Team>team).job((<Team>team).context, &member)


cdef void lead_job(void* team, int size) noexcept nogil:
    cdef int64_t* posted = &(<Team>team).posted.value
    cdef int64_t* finished = &(<Team>team).finished.value
    cdef int64_t attempt = 0
    atomic_store(finished, 1)
    atomic_store(posted, (((posted[0] >> SIZE_BITS) + 1) << SIZE_BITS) + size)
    take_part(team, 0, size)
    while atomic_load(finished) < size:
        wait_a_little(attempt)
        attempt += 1


cdef void lead(void* team, void* call) noexcept with gil:
    (<Team>team).size = region_size()
    try:
        (<list>call)[0] = (<list>call)[0]()
    except BaseException as error:
        (<Team>team).error = error
    atomic_store(&(<Team>team).posted.value, DISMISSED)


cdef void lead_or_serve(void* team, void* call, int rank) noexcept nogil:
    cdef int64_t seen = 0, attempt = 0, posted
    cdef int size
    if rank == 0:
        lead(team, call)
        return
    while True:
        posted = atomic_load(&(<Team>team).posted.value)
        if posted == DISMISSED:
            return
        if posted == seen:
            wait_a_little(attempt)
            attempt += 1
            continue
        seen = posted
        size = posted & ((1 << SIZE_BITS) - 1)
        if rank < size:
            take_part(team, rank, size)
            atomic_fetch_add(&(<Team>team).finished.value, 1)
            attempt = 0


def openmp_version():
    """OpenMP's date stamp, such as 201511, or 0 in a build without it."""
    return OPENMP


def openmp_thread_limit():
    return thread_limit()


def release_threads():
    release_pool()


def cpu_vector_level():
    return vector_level()
