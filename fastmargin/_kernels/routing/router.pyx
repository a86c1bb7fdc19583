"""Send binned rows down grown trees."""

import numpy as np

from cpython.bytearray cimport PyByteArray_AsString
from libc.stdint cimport uint8_t, uint16_t, uint32_t
from libc.stdlib cimport free, malloc

from fastmargin._kernels.boosting.masks cimport Shard
from fastmargin._kernels.boosting.partitioner cimport (
    new_shard, partition, rows_of, start_with_all_rows
)
from fastmargin._kernels.boosting.types cimport Node, count_nodes
from fastmargin._kernels.routing.relabel cimport BLOCK_ROWS, N_LABELS, fits_labels, label_rows
from fastmargin._kernels.runtime.arena cimport Arena
from fastmargin._kernels.runtime.system cimport COMPILED_PATH
from fastmargin._kernels.runtime.team cimport Member, Team, interrupted
from fastmargin._kernels.tree.features cimport Feature, Features

cdef enum:
    ROWS_PER_THREAD = 2000


def compiled_path():
    return COMPILED_PATH.decode()


cdef struct Trip:  # of all rows down one tree
    const Node* nodes
    Py_ssize_t n_nodes
    double factor
    double* scores  # which the leaves' values are added to, or NULL
    uint16_t* leaves  # which otherwise get the leaves' numbers


cdef struct Routing:
    const Feature* features
    Shard* shards
    const Trip* trips
    Py_ssize_t n_trips


cdef class Router:
    """For any rows that have the bins of the training rows. It takes memory at its first use."""

    cdef Features features
    cdef Arena arena
    cdef Team team
    cdef Shard* shards
    cdef int n_shards
    cdef Py_ssize_t most_nodes

    def __cinit__(self, Features features not None, Team team not None):
        self.features, self.team = features, team
        self.n_shards = max(1, min(team.size, features.n_rows // ROWS_PER_THREAD))

    def add(self, trees, outputs, double[:, ::1] scores not None, const double[::1] factors=None):
        """Add each tree in turn, times its factor, to its output's row of `scores`."""
        cdef Py_ssize_t i, output, count = len(trees)
        if scores.shape[1] != self.features.n_rows or (
            factors is not None and factors.shape[0] != count
        ):
            raise ValueError("The scores or the factors do not match the rows and the trees.")
        cdef Trip* trips = <Trip*>malloc((count + 1) * sizeof(Trip))
        if trips == NULL:
            raise MemoryError
        try:
            for i in range(count):
                output = outputs[i]
                if not 0 <= output < scores.shape[0]:
                    raise ValueError(f"The scores have no output {output}.")
                trips[i] = trip_down(trees[i])
                trips[i].scores = &scores[output, 0]
                trips[i].factor = 1 if factors is None else factors[i]
            self.run(trips, count)
        finally:
            free(trips)

    def leaves(self, bytearray tree not None):
        cdef uint16_t[::1] leaves = np.empty(self.features.n_rows, np.uint16)
        cdef Trip trip = trip_down(tree)
        trip.leaves = &leaves[0]
        self.run(&trip, 1)
        return leaves.base

    cdef int run(self, const Trip* trips, Py_ssize_t count) except -1:
        cdef Py_ssize_t i
        for i in range(count):
            if trips[i].n_nodes > self.most_nodes:
                self.make_room(2 * trips[i].n_nodes)
        cdef Routing routing = Routing(self.features.at, self.shards, trips, count)
        if count and self.features.n_rows:
            self.team.run_tasks(route_shard, &routing, self.n_shards, self.n_shards)
        return 0

    cdef int make_room(self, Py_ssize_t n_nodes) except -1:
        cdef int part
        self.most_nodes, self.arena = 0, Arena()
        self.shards = <Shard*>self.arena.take(self.n_shards, sizeof(Shard))
        for part in range(self.n_shards):
            self.shards[part] = new_shard(self.features, part, self.n_shards, n_nodes, self.arena)
        self.most_nodes = n_nodes
        return 0


cdef inline Trip trip_down(bytearray tree) except *:
    cdef const Node* nodes = <Node*>PyByteArray_AsString(tree)
    return Trip(nodes, count_nodes(nodes), 1, NULL, NULL)


cdef void route_shard(void* context, Py_ssize_t part, Member* member) noexcept nogil:
    cdef const Routing* routing = <Routing*>context
    cdef Py_ssize_t i
    for i in range(routing.n_trips):
        if i % 16 == 15 and interrupted(member):
            return
        route(routing.features, routing.trips[i], routing.shards + part)


cdef inline void route(const Feature* features, Trip trip, Shard* shard) noexcept nogil:
    cdef const uint32_t* rows
    cdef Py_ssize_t node, i, count
    cdef double value
    cdef uint16_t leaf
    shard.sets = <const uint16_t*>(trip.nodes + trip.n_nodes)
    if fits_labels(features, trip.nodes, trip.n_nodes):
        route_by_labels(features, trip, shard)
        return
    start_with_all_rows(shard)
    for node in range(trip.n_nodes):
        if trip.nodes[node].left:
            partition(features, trip.nodes, node, shard)
            continue
        rows, count = rows_of(shard, shard.spans[node]), shard.spans[node].count
        value, leaf = trip.factor * trip.nodes[node].value, trip.nodes[node].leaf
        if trip.scores == NULL:
            for i in range(count):
                trip.leaves[rows[i]] = leaf
        else:
            for i in range(count):
                trip.scores[rows[i]] += value


cdef void route_by_labels(const Feature* features, Trip trip, const Shard* shard) noexcept nogil:
    cdef uint8_t labels[BLOCK_ROWS]
    cdef const Node* leaves[N_LABELS]
    cdef double values[N_LABELS]
    cdef Py_ssize_t first = shard.first_row, stop = first + shard.n_rows, count, i
    while first < stop:
        count = min(BLOCK_ROWS, stop - first)
        label_rows(features, trip.nodes, trip.n_nodes, shard, first, count, labels, leaves)
        if trip.scores == NULL:
            for i in range(count):
                trip.leaves[first + i] = leaves[labels[i]].leaf
        else:
            for i in range((trip.n_nodes + 1) // 2):
                values[i] = trip.factor * leaves[i].value
            for i in range(count):
                trip.scores[first + i] += values[labels[i]]
        first += count
