# The intermediate monotone method: a leaf is bounded only by the leaves that it touches.
#
# Two leaves touch if one step along a monotone feature leads from one to the other. Sets of
# levels are taken to overlap, which can only add neighbours. Values are the steps of the search.

from libc.stdint cimport int32_t, uint8_t

from fastmargin._kernels.boosting.types cimport Node, Plan, Rule


cdef struct Extent:  # the bins of one numeric feature that reach a node
    int32_t first
    int32_t last
    bint has_missing


cdef struct Neighbours:
    const Plan* plan
    Extent* box  # for each feature; whole between calls
    Extent* outer  # for each node: what its parent's feature had before the walk entered it
    uint8_t* is_stale  # for each node: its bounds were tightened after its search


cdef inline Extent whole_extent(const Plan* plan, int32_t feature) noexcept nogil:
    return Extent(1, plan.features[feature].size - 1, True)


cdef inline Extent narrowed(Extent extent, const Node* nodes, int32_t child) noexcept nogil:
    """The part of an extent of the parent's feature that goes to this child."""
    cdef const Node* parent = &nodes[nodes[child].parent]
    if parent.rule.n_levels:
        return extent
    if child == parent.left:
        extent.last = min(extent.last, parent.rule.last_left_bin)
    else:
        extent.first = max(extent.first, parent.rule.last_left_bin + 1)
    extent.has_missing &= (child == parent.left) == parent.rule.missing_left
    return extent


cdef inline int32_t feature_above(const Node* nodes, int32_t node) noexcept nogil:
    return nodes[nodes[node].parent].rule.feature


cdef inline bint bin_reaches(
    const Neighbours* neighbours, const Node* nodes, int32_t node, int32_t feature, int32_t b
) noexcept nogil:
    cdef Extent extent = whole_extent(neighbours.plan, feature)
    while node:
        if feature_above(nodes, node) == feature:
            extent = narrowed(extent, nodes, node)
        node = nodes[node].parent
    return extent.first <= b <= extent.last


cdef inline void bound_leaf(
    Neighbours* neighbours, Node* nodes, int32_t leaf, double value, bint lies_above, bint halfway
) noexcept nogil:
    cdef Node* node = &nodes[leaf]
    if halfway:
        value = (value + node.value) / 2
    if lies_above and value > node.lowest:
        node.lowest, neighbours.is_stale[leaf] = value, True
    elif not lies_above and value < node.highest:
        node.highest, neighbours.is_stale[leaf] = value, True


cdef inline void bound_within_box(
    Neighbours* neighbours, Node* nodes, int32_t top, double value, bint lies_above, bint halfway
) noexcept nogil:
    """Bound the leaves from `top` down that overlap the box. A deep tree needs no deep stack."""
    cdef Extent* extent
    cdef int32_t node = top
    while True:
        extent = &neighbours.box[feature_above(nodes, node)]
        neighbours.outer[node] = extent[0]
        extent[0] = narrowed(extent[0], nodes, node)
        if extent.first <= extent.last or extent.has_missing:
            if nodes[node].left:
                node = nodes[node].left
                continue
            bound_leaf(neighbours, nodes, node, value, lies_above, halfway)
        while True:
            neighbours.box[feature_above(nodes, node)] = neighbours.outer[node]
            if node == top:
                return
            if node == nodes[nodes[node].parent].left:
                break
            node = nodes[node].parent
        node += 1


cdef inline void bound_across(
    Neighbours* neighbours, Node* nodes, int32_t node, double value, bint halfway
) noexcept nogil:
    """Bound the leaves that touch the box from the other side of the split above this node."""
    cdef const Rule* rule = &nodes[nodes[node].parent].rule
    cdef bint is_left = node == nodes[nodes[node].parent].left
    cdef int32_t f = rule.feature, other = node + 1 if is_left else node - 1
    cdef int32_t near = rule.last_left_bin + (not is_left), far = rule.last_left_bin + is_left
    cdef int trend = neighbours.plan.monotone[f]
    cdef Extent own = neighbours.box[f]
    if trend and own.first <= near <= own.last and bin_reaches(neighbours, nodes, other, f, far):
        neighbours.box[f] = Extent(far, far, False)
        bound_within_box(neighbours, nodes, other, value, is_left == (trend > 0), halfway)
        neighbours.box[f] = own


cdef inline void bound_neighbours(
    Neighbours* neighbours, Node* nodes, int32_t leaf, bint halfway
) noexcept nogil:
    """Keep the leaf's neighbours from passing its value, or the point halfway to theirs."""
    cdef int32_t f, node = leaf
    while node:
        f = feature_above(nodes, node)
        neighbours.box[f] = narrowed(neighbours.box[f], nodes, node)
        node = nodes[node].parent
    node = leaf
    while node:
        bound_across(neighbours, nodes, node, nodes[leaf].value, halfway)
        node = nodes[node].parent
    node = leaf
    while node:
        f = feature_above(nodes, node)
        neighbours.box[f] = whole_extent(neighbours.plan, f)
        node = nodes[node].parent


cdef inline void separate_leaves(
    Neighbours* neighbours, Node* nodes, int32_t n_nodes
) noexcept nogil:
    """Final values differ from the search's. Within these bounds, any values are monotone."""
    cdef int32_t node
    for node in range(n_nodes):
        if not nodes[node].left:
            bound_neighbours(neighbours, nodes, node, True)
