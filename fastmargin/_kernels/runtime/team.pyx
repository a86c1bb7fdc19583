"""Run a function on several threads. This is the only module that uses OpenMP."""

from cython.parallel cimport parallel, threadid

from fastmargin._kernels.runtime.system cimport thread_nanoseconds

from fastmargin._kernels.runtime.backoff import Backoff


cdef extern from "runtime/platform.h" nogil:
    int region_size "fm_region_size" () noexcept
    cpdef int openmp_version "fm_openmp_version" () noexcept  # such as 201511, or 0 without OpenMP
    cpdef int openmp_thread_limit "fm_thread_limit" () noexcept
    cpdef int release_threads "fm_release_pool" () noexcept
    cpdef int cpu_vector_level "fm_vector_level" () noexcept

cdef extern from "runtime/affinity.h" nogil:
    ctypedef struct Cpus "fm_cpus":
        pass
    void clear_cpus "fm_clear_cpus" (Cpus* cpus) noexcept
    void add_cpu "fm_add_cpu" (Cpus* cpus, int cpu) noexcept
    void get_affinity "fm_get_affinity" (Cpus* cpus) noexcept
    void set_affinity "fm_set_affinity" (const Cpus* cpus) noexcept
    cpdef int openmp_cpu_count "fm_openmp_cpu_count" () noexcept  # when OpenMP was loaded

cdef Cpus shared_cpus
cdef int n_shared_cpus = 0
cdef int64_t n_shared_jobs = 0, shared_job_time = 0

cdef enum:
    DISMISSED = -1
    SIZE_BITS = 16
    # Nanoseconds that tell whether the threads had CPUs: about one turn of the scheduler, or many
    # steps of a clock that moves only at its ticks, as on Windows and in some sandboxes.
    WINDOW = 3_000_000
    COARSE_WINDOW = 1_000_000_000


ctypedef void (*Region)(void* context, int rank, int size) noexcept nogil


cdef struct Holding:
    void* team
    void* call  # a list with the function, and then with its result


cdef struct Tasks:
    Task task
    void* context
    Py_ssize_t count


def share_cpus(cpus):
    """Let the threads of every team use all these CPUs, wherever OpenMP has bound them."""
    global n_shared_cpus
    clear_cpus(&shared_cpus)
    for cpu in cpus:
        add_cpu(&shared_cpus, cpu)
    n_shared_cpus = len(cpus)


def shared_jobs():
    """How many jobs this process has run on several threads, and the seconds that they took."""
    return n_shared_jobs, shared_job_time * 1e-9


cdef class Team:
    """Up to `size` threads, for use from one Python thread. OpenMP may grant fewer."""

    def __cinit__(self, int size):
        if not 1 <= size < 1 << SIZE_BITS:
            raise ValueError(f"A team has 1 to {(1 << SIZE_BITS) - 1} threads, not {size}.")
        self.size = self.dispatch.active = size
        self.state.team = <void*>self

    @property
    def active(self):
        """The threads that take part in jobs. The others sleep."""
        return min(self.size, self.dispatch.active)

    @active.setter
    def active(self, int count):
        if count < 1:
            raise ValueError(f"A team needs an active thread, not {count}.")
        atomic_store(&self.dispatch.active, count)
        self.report.wanted = self.report.granted = 0

    def adapt(self):
        """Between rounds: give up threads while other programs take the cores, and retry later."""
        cdef int64_t window = COARSE_WINDOW if self.report.clock_is_coarse else WINDOW
        active, cores, self.backoff = self.active, None, self.backoff or Backoff()
        if self.report.wanted >= active * window:
            cores = active * <double>self.report.granted / self.report.wanted
            self.report.wanted = self.report.granted = 0
        if (count := self.backoff.threads(self.size, active, cores, self.busy)) != active:
            self.active = count

    def hold(self, function):
        """Call `function` with the threads standing by, so that its jobs start at once.

        They wait by our rules, not OpenMP's, whose spinning collapses on shared cores.
        """
        cdef void* team = <void*>self
        cdef int wanted = self.size
        cdef list call = [function]
        if self.held or wanted == 1:
            return function()
        self.held = True
        self.dispatch.job = 0
        cdef Holding holding = Holding(team, <void*>call)
        in_parallel(lead_or_serve, &holding, wanted)
        self.held = False
        self.size = wanted
        raise_if_failed(self)
        return call[0]

    cdef int run(self, Job job, void* context, Py_ssize_t most_threads) except -1:
        global n_shared_jobs, shared_job_time
        cdef int size = max(1, min(self.size, self.dispatch.active, most_threads))
        cdef int64_t start = nanoseconds(), elapsed
        cdef void* team = <void*>self
        self.job, self.context = job, context
        self.state.next_task.value = self.state.stopped.value = 0
        self.state.next_poll = 0
        atomic_store(&self.state.was_preempted.value, 0)
        if size == 1:
            with nogil:
                take_part(team, 0, 1)
        elif self.held:
            with nogil:
                lead_job(team, size)
        else:
            in_parallel(take_part, team, size)
        elapsed = nanoseconds() - start
        self.busy += elapsed if self.held else 0
        if size > 1:
            n_shared_jobs, shared_job_time = n_shared_jobs + 1, shared_job_time + elapsed
        return raise_if_failed(self)

    cdef int run_tasks(self, Task task, void* context, Py_ssize_t count, Py_ssize_t most) except -1:
        """Run tasks 0 to `count` - 1, each on whichever of at most `most` threads is free."""
        cdef Tasks tasks = Tasks(task, context, count)
        return self.run(take_tasks, &tasks, min(count, most))

    cdef void abort(self, error) noexcept:
        self.error = error
        atomic_store(&self.state.stopped.value, 1)


cdef void in_parallel(Region region, void* context, int size) noexcept:
    cdef Cpus callers
    cdef bint shares = n_shared_cpus > 0
    if shares:
        get_affinity(&callers)  # OpenMP pins any thread that starts a team to its first place
    with nogil, parallel(num_threads=size):
        on_shared_cpus(region, context, threadid(), shares)
    if shares:
        set_affinity(&callers)


cdef void on_shared_cpus(Region region, void* context, int rank, bint shares) noexcept nogil:
    cdef Cpus bound
    if shares:
        get_affinity(&bound)
        set_affinity(&shared_cpus)
    region(context, rank, region_size())
    # Other libraries use these threads too. But an OpenMP that saw one place only crowds them.
    if shares and openmp_cpu_count() >= n_shared_cpus:
        set_affinity(&bound)


cdef int raise_if_failed(Team team) except -1:
    error, team.error = team.error, None
    if error is not None:
        raise error
    return 0


cdef void take_tasks(void* context, Member* member) noexcept nogil:
    cdef Tasks tasks = (<Tasks*>context)[0]
    cdef int64_t index = next_task(member)
    while index < tasks.count and not interrupted(member):
        tasks.task(tasks.context, index, member)
        index = next_task(member)


cdef void take_part(void* team, int rank, int size) noexcept nogil:
    cdef Member member = Member(rank, size, rank == 0, &(<Team>team).state)
    if rank == 0:
        (<Team>team).last_size = size
    (<Team>team).job((<Team>team).context, &member)


cdef void take_part_and_report(void* team, int rank, int size) noexcept nogil:
    cdef Report* report = &(<Team>team).report
    cdef int64_t granted = -thread_nanoseconds(), wanted = -(<Team>team).dispatch.time
    take_part(team, rank, size)
    granted += thread_nanoseconds()
    wanted += nanoseconds()
    if granted == 0:
        atomic_store(&report.clock_is_coarse, 1)
    atomic_fetch_add(&report.granted, granted)
    atomic_fetch_add(&report.wanted, wanted)
    atomic_fetch_add(&report.finished, 1)


cdef void lead_job(void* team, int size) noexcept nogil:
    cdef Dispatch* dispatch = &(<Team>team).dispatch
    cdef int64_t* finished = &(<Team>team).report.finished
    cdef int64_t attempt = 0
    atomic_store(finished, 0)
    dispatch.time = nanoseconds()
    atomic_store(&dispatch.job, (((dispatch.job >> SIZE_BITS) + 1) << SIZE_BITS) + size)
    take_part_and_report(team, 0, size)
    while atomic_load(finished) < size:
        wait_a_little(&(<Team>team).state, attempt)
        attempt += 1


cdef void lead(void* team, void* call) noexcept with gil:
    (<Team>team).size = region_size()
    try:
        (<list>call)[0] = (<list>call)[0]()
    except BaseException as error:
        (<Team>team).error = error
    atomic_store(&(<Team>team).dispatch.job, DISMISSED)


cdef void lead_or_serve(void* holding, int rank, int _granted) noexcept nogil:
    cdef void* team = (<Holding*>holding).team
    cdef int64_t seen = 0, attempt = 0, latest
    cdef int size
    if rank == 0:
        lead(team, (<Holding*>holding).call)
        return
    while True:
        latest = atomic_load(&(<Team>team).dispatch.job)
        if latest == DISMISSED:
            return
        if latest != seen:
            seen = latest
            size = latest & ((1 << SIZE_BITS) - 1)
            if rank < size:
                take_part_and_report(team, rank, size)
                attempt = 0
        elif rank >= atomic_load(&(<Team>team).dispatch.active):
            nap(1000)
        else:
            wait_a_little(&(<Team>team).state, attempt)
            attempt += 1
