# SHAP interaction values, gathered in the same pass as the SHAP values.
#
# With g = (o - z) / f, a leaf gives two columns of its path  value * integral of g * g' * (product
# of every f), half to each order. Both g's telescope over their columns' edges. So the lower of two
# edges pays for both: its change in g, times the g of each other column on the path above it.

from libc.stdint cimport int32_t

from fastmargin._kernels.explain.types cimport MOST_ROWS, Frame, Job, Pairs, Worker
from fastmargin._kernels.predict.query cimport Query
from fastmargin._kernels.predict.routes cimport Map


cdef inline int find_pairs(Query query, Pairs* pairs) except -1:
    """Number the pairs of slots that meet on a path, in tables the size of one row's answer."""
    cdef const Map* map = query.rows.map
    cdef Py_ssize_t n = map.n_slots, first = map.first_split[query.rows.first_tree]
    cdef Py_ssize_t count = map.first_split[query.rows.stop_tree] - first, i, above, a, b, side
    cdef int32_t* parent = <int32_t*>query.arena.zeros(count, sizeof(int32_t))  # plus 1
    pairs.count = 0
    pairs.slots = <int32_t*>query.arena.take(n * n, sizeof(int32_t))
    pairs.place = <int32_t*>query.arena.zeros(n * n, sizeof(int32_t))
    for i in range(count):
        a, above = map.splits[first + i].slot, parent[i]
        for side in range(2):
            if map.splits[first + i].child[side] >= 0:
                parent[map.splits[first + i].child[side] - first] = i + 1
        # An earlier split on the same column has met everything above it.
        while above and map.splits[first + above - 1].slot != a:
            b, above = map.splits[first + above - 1].slot, parent[above - 1]
            if not pairs.place[a * n + b]:
                pairs.place[a * n + b] = pairs.place[b * n + a] = n + pairs.count
                pairs.slots[2 * pairs.count], pairs.slots[2 * pairs.count + 1] = a, b
                pairs.count += 1
    return 0


cdef inline void add_gain(
    const Job* job, const Worker* worker, const Frame* child, const double* points,
    Py_ssize_t n_points,
) noexcept nogil:
    """Add to a split's gain the total below one of its edges, times that edge's change in g."""
    cdef const Frame* earlier = &worker.path[child.earlier]
    cdef const Frame* parent = child - 1
    cdef double* gain = parent.gain
    cdef const double* total = child.total
    cdef const double* o = child.o
    cdef const double* was = earlier.o
    cdef Py_ssize_t count = worker.count, q, i
    cdef double t, before, passing, stopping
    for q in range(n_points):
        t = points[q]
        before = (1 - earlier.z) / (earlier.z * (1 - t) + t)
        passing, stopping = (1 - child.z) / (child.z * (1 - t) + t) - before, -1 / (1 - t) - before
        if parent.next_side == 1:
            for i in range(count):
                gain[i] = total[i] * was[i] * (passing if o[i] != 0 else stopping)
        else:
            for i in range(count):
                gain[i] += total[i] * was[i] * (passing if o[i] != 0 else stopping)
        total += job.pitch
        gain += job.pitch


cdef inline void credit_pairs(
    const Job* job, const Worker* worker, Py_ssize_t depth, const double* points,
    Py_ssize_t n_points,
) noexcept nogil:
    """Pay the gain of the split at `depth` to its column's pair with each other one above it."""
    cdef const Map* map = job.rows.map
    cdef Py_ssize_t own = map.splits[worker.path[depth].node].slot, pitch = job.pitch
    cdef Py_ssize_t count = worker.count, edge, other, q, i
    cdef double if_stopped[MOST_ROWS]
    cdef double if_passed[MOST_ROWS]
    cdef double g, z
    cdef const double* gain = worker.path[depth].gain
    cdef const double* o
    cdef double* credit
    for i in range(count):
        if_stopped[i] = 0
    for q in range(n_points):
        g = -1 / (1 - points[q])
        for i in range(count):
            if_stopped[i] += gain[q * pitch + i] * g
    for edge in range(1, depth + 1):
        other = map.splits[worker.path[edge - 1].node].slot
        if other == own or worker.latest[other] != edge:
            continue
        z, o = worker.path[edge].z, worker.path[edge].o
        for i in range(count):
            if_passed[i] = 0
        for q in range(n_points):
            g = (1 - z) / (z * (1 - points[q]) + points[q])
            for i in range(count):
                if_passed[i] += gain[q * pitch + i] * g
        credit = worker.credit + job.pairs.place[own * map.n_slots + other] * pitch
        for i in range(count):
            credit[i] += if_passed[i] if o[i] != 0 else if_stopped[i]


cdef inline void report_pairs(
    const Job* job, const Worker* worker, Py_ssize_t start, Py_ssize_t output
) noexcept nogil:
    """The diagonal is what the pairs leave of each column's SHAP value."""
    cdef const Map* map = job.rows.map
    cdef const int32_t* slots = job.pairs.slots
    cdef Py_ssize_t side = job.n_columns + 1, pitch = job.pitch, i, k, a, b, corner
    cdef double* own = worker.credit
    cdef double* shared = own + map.n_slots * pitch
    for k in range(job.pairs.count):
        for i in range(worker.count):
            shared[k * pitch + i] *= 0.5
            own[slots[2 * k] * pitch + i] -= shared[k * pitch + i]
            own[slots[2 * k + 1] * pitch + i] -= shared[k * pitch + i]
    for i in range(worker.count):
        corner = ((start + i) * map.n_outputs + output) * side * side
        for k in range(map.n_slots):
            store(job, corner + map.column[k] * (side + 1), own[k * pitch + i])
        for k in range(job.pairs.count):
            a, b = map.column[slots[2 * k]], map.column[slots[2 * k + 1]]
            store(job, corner + a * side + b, shared[k * pitch + i])
            store(job, corner + b * side + a, shared[k * pitch + i])


cdef inline void store(const Job* job, Py_ssize_t place, double value) noexcept nogil:
    if job.is_float32:
        (<float*>job.result)[place] = <float>value
    else:
        (<double*>job.result)[place] = value
