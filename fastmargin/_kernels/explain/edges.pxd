# TreeSHAP's steps down and up one edge, for a block of rows.

from fastmargin._kernels.explain.types cimport MOST_ROWS, Frame, Job, Worker
from fastmargin._kernels.predict.routes cimport Map, Split, goes_right


cdef inline void lay_out(
    Frame* frame, double* memory, Py_ssize_t n_points, Py_ssize_t pitch
) noexcept nogil:
    frame.o, frame.right, frame.product = memory, memory + pitch, memory + 2 * pitch
    frame.total = frame.product + n_points * pitch
    frame.gain = frame.total + n_points * pitch


cdef inline void decide(const Job* job, const Worker* worker, Frame* here) noexcept nogil:
    cdef Split split = job.rows.map.splits[here.node]
    cdef const double* x = worker.values + split.slot * job.pitch
    cdef double* right = here.right
    cdef Py_ssize_t i, count = worker.count
    if split.rule == 0:
        for i in range(count):
            right[i] = 1.0 if x[i] > split.threshold else 0.0
    elif split.rule == 1:
        for i in range(count):
            right[i] = 0.0 if x[i] <= split.threshold else 1.0
    else:
        for i in range(count):
            right[i] = goes_right(job.rows.map, &split, x[i])


cdef inline void descend(
    const Job* job, Worker* worker, Py_ssize_t depth, const double* points, Py_ssize_t n_points,
    Py_ssize_t part,
) noexcept nogil:
    """Open the next child: replace its column's factor in the product."""
    cdef const Map* map = job.rows.map
    cdef Frame* parent = &worker.path[depth]
    cdef Frame* child = parent + 1
    cdef const Split* split = &map.splits[parent.node]
    cdef const Frame* earlier = &worker.path[worker.latest[split.slot]]
    cdef Py_ssize_t side = parent.next_side, pitch = job.pitch, count = worker.count, q, i
    cdef double share = job.shares[2 * <Py_ssize_t>parent.node + side], scale = 1, other = 1 - side
    cdef double t, unit, passing, stopping, stopped
    parent.next_side += 1
    child.node, child.next_side, child.z = split.child[side], 0, earlier.z * share
    child.earlier, worker.latest[split.slot] = worker.latest[split.slot], depth + 1
    lay_out(child, parent.gain + n_points * pitch, n_points, pitch)
    cdef const double* was = earlier.o
    cdef const double* source = parent.product
    cdef double* o = child.o
    cdef double* target = child.product
    if child.node < 0:
        scale, target = map.value[~child.node * map.width + part], child.total
    for i in range(count):
        o[i] = 0.0 if parent.right[i] == other else was[i]
    for q in range(n_points):
        t = points[q]
        unit = scale / (earlier.z * (1 - t) + t)
        stopped, stopping, passing = scale * share, unit * child.z * (1 - t), unit * t
        for i in range(count):
            target[i] = source[i] * ((stopping if was[i] != 0 else stopped) + o[i] * passing)
        source += pitch
        target += pitch


cdef inline void ascend(
    const Job* job, const Worker* worker, const Frame* child, double* credit, const double* points,
    Py_ssize_t n_points,
) noexcept nogil:
    """Close a child: credit its edge's column, and hand its total to its parent."""
    cdef const Frame* earlier = &worker.path[child.earlier]
    cdef const Frame* parent = child - 1
    cdef Py_ssize_t pitch = job.pitch, count = worker.count, q, i
    cdef double change[MOST_ROWS]
    cdef const double* total = child.total
    cdef const double* o = child.o
    cdef const double* was = earlier.o
    cdef double* above = parent.total
    cdef double t, before, passing, stopping
    for i in range(count):
        change[i] = 0
    for q in range(n_points):
        t = points[q]
        before = (1 - earlier.z) / (earlier.z * (1 - t) + t)
        passing, stopping = (1 - child.z) / (child.z * (1 - t) + t) - before, -1 / (1 - t) - before
        if parent.next_side == 1:
            for i in range(count):
                change[i] += total[i] * (passing if o[i] != 0 else stopping)
                above[i] = total[i]
        else:
            for i in range(count):
                change[i] += total[i] * (passing if o[i] != 0 else stopping)
                above[i] += total[i]
        total += pitch
        above += pitch
    for i in range(count):
        credit[i] += change[i] * was[i]
