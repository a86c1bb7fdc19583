# One linear leaf's credits for a block of rows. Loops cover the whole block, so that they
# vectorise; what they compute beyond the last row is never reported.

from libc.stdint cimport int32_t

from fastmargin._kernels.predict.query cimport Rows
from fastmargin._kernels.predict.routes cimport Map

cdef enum:
    ROWS = 32  # in a block


cdef struct Player:  # a column of the leaf's path or terms
    Py_ssize_t slot
    double z
    double o[ROWS]
    double excess[ROWS]  # coefficient * (x - mean) * o
    double rise[ROWS]  # at one point: the derivative of log P
    double slope[ROWS]  # and of L
    double credit[ROWS]


cdef struct Worker:
    Py_ssize_t start
    Py_ssize_t count
    double* values  # the block
    double* right  # for each split of a tree and each row: 1 if it goes right
    Player* players
    Py_ssize_t n_players
    int32_t* player_of  # for each slot: 1 + its player, or 0
    double excess  # of the leaf at its means over its value


cdef struct Job:
    const Rows* rows
    const double* shares  # for each edge, which is 2 * split + side
    const double* means  # for each term
    const double* points
    const double* weights
    Py_ssize_t* edge_into  # for each node, coded like a child; -1 for a root
    Worker* workers
    Py_ssize_t side  # of the result
    bint has_pairs
    double* result


cdef inline Player* player_for(Worker* worker, Py_ssize_t slot) noexcept nogil:
    cdef Player* player = &worker.players[worker.n_players]
    cdef Py_ssize_t i
    if worker.player_of[slot]:
        return &worker.players[worker.player_of[slot] - 1]
    worker.n_players += 1
    worker.player_of[slot], player.slot, player.z = worker.n_players, slot, 1
    for i in range(ROWS):
        player.o[i], player.excess[i], player.credit[i] = 1, 0, 0
    return player


cdef inline void find_players(
    const Job* job, Worker* worker, Py_ssize_t tree, Py_ssize_t leaf
) noexcept nogil:
    cdef const Map* map = job.rows.map
    cdef Py_ssize_t edge = job.edge_into[~leaf], first = map.terms.starts[leaf], term, i
    cdef const double* x
    cdef Player* player
    cdef double coefficient, mean, excess, side
    worker.n_players, worker.excess = 0, map.terms.coefficients[first]
    while edge >= 0:
        player, side = player_for(worker, map.splits[edge >> 1].slot), edge & 1
        player.z *= job.shares[edge]
        x = worker.right + ((edge >> 1) - map.first_split[tree]) * ROWS
        for i in range(ROWS):
            player.o[i] *= 1.0 if x[i] == side else 0.0
        edge = job.edge_into[edge >> 1]
    for term in range(first + 1, map.terms.starts[leaf + 1]):
        player = player_for(worker, map.terms.slots[term])
        coefficient, mean = map.terms.coefficients[term], job.means[term]
        worker.excess += coefficient * mean
        x = worker.values + player.slot * ROWS
        for i in range(ROWS):
            excess = coefficient * (x[i] - mean)
            player.o[i] *= 1.0 if excess - excess == 0 else 0.0
            player.excess[i] = excess if player.o[i] != 0 else 0.0
    worker.excess -= map.value[leaf]
    for i in range(worker.n_players):
        worker.player_of[worker.players[i].slot] = 0


cdef inline void credit_leaf(const Job* job, Worker* worker, Py_ssize_t output) noexcept nogil:
    cdef Py_ssize_t n_points = (worker.n_players + 1) // 2, q, k, i
    cdef Py_ssize_t first = n_points * (n_points - 1) // 2
    cdef double product[ROWS]
    cdef double total[ROWS]
    cdef Player* player
    for q in range(first, first + n_points):
        for i in range(ROWS):
            product[i], total[i] = job.weights[q], worker.excess
        for k in range(worker.n_players):
            multiply_in(&worker.players[k], job.points[q], product, total)
        for k in range(worker.n_players):
            player = &worker.players[k]
            for i in range(ROWS):
                player.credit[i] += product[i] * (player.rise[i] * total[i] + player.slope[i])
        if job.has_pairs:
            credit_pairs(job, worker, output, product, total)
    for k in range(worker.n_players):
        player = &worker.players[k]
        report(job, worker, output, player, player, player.credit)


cdef inline void multiply_in(
    Player* player, double t, double* product, double* total
) noexcept nogil:
    cdef double stopped = player.z * (1 - t), passing = stopped + t, inverse = 1 / passing
    cdef double rise = (1 - player.z) * inverse, fall = -1 / (1 - t)
    cdef double known = t * inverse, slope = player.z * inverse * inverse
    cdef Py_ssize_t i
    for i in range(ROWS):
        product[i] *= passing if player.o[i] != 0 else stopped
        total[i] += player.excess[i] * known
        player.rise[i] = rise if player.o[i] != 0 else fall
        player.slope[i] = player.excess[i] * slope


cdef inline void credit_pairs(
    const Job* job, const Worker* worker, Py_ssize_t output, const double* product,
    const double* total,
) noexcept nogil:
    """Two columns share their second derivative, and each has that much less on the diagonal."""
    cdef double half[ROWS]
    cdef Py_ssize_t j, k, i
    cdef Player* a
    cdef Player* b
    for j in range(worker.n_players):
        for k in range(j):
            a, b = &worker.players[j], &worker.players[k]
            for i in range(ROWS):
                half[i] = a.rise[i] * (b.rise[i] * total[i] + b.slope[i]) + b.rise[i] * a.slope[i]
                half[i] *= 0.5 * product[i]
                a.credit[i] -= half[i]
                b.credit[i] -= half[i]
            report(job, worker, output, a, b, half)
            report(job, worker, output, b, a, half)


cdef inline void report(
    const Job* job, const Worker* worker, Py_ssize_t output, const Player* a, const Player* b,
    const double* amounts,
) noexcept nogil:
    cdef const Map* map = job.rows.map
    cdef Py_ssize_t size = job.side * job.side if job.has_pairs else job.side, i
    cdef double* out = job.result + (worker.start * map.n_outputs + output) * size
    out += map.column[a.slot] + (map.column[b.slot] * job.side if job.has_pairs else 0)
    for i in range(worker.count):
        out[i * map.n_outputs * size] += amounts[i]
