"""The nodes of a model as Python objects, from which the peers' dumps are written."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

from fastmargin._model.model import Model
from fastmargin._model.table import tree_table


@dataclass
class Node:
    """A row of `tree_table`. A categorical split lists the labels that go left."""

    node: int
    depth: int
    parent: int
    left: int
    right: int
    feature: int
    threshold: float
    categories: list | None
    missing: str | None
    value: Any  # a float, or a list of them for a vector leaf
    gain: float
    count: int
    weight: float
    rank: int = 0  # among the tree's leaves, or among its splits

    @property
    def is_leaf(self) -> bool:
        return self.left < 0


def trees_of(model: Model) -> list[list[Node]]:
    table = tree_table(replace(model, schema=replace(model.schema, names=None), peer_inputs=None))
    trees: list[list[Node]] = []
    if (values := model.ensemble.trees.value).shape[1] > 1:
        table["value"] = values
    columns = [table[field.name].tolist() for field in fields(Node)[:-1]]
    for node in map(Node, *columns):
        if not node.node:
            trees.append([])
            seen = [0, 0]
        node.rank = seen[node.is_leaf]
        seen[node.is_leaf] += 1
        trees[-1].append(node)
    return trees


def preorder(nodes: list[Node]) -> Iterator[Node]:
    waiting = [nodes[0]]
    while waiting:
        node = waiting.pop()
        yield node
        if not node.is_leaf:
            waiting += [nodes[node.right], nodes[node.left]]
