"""A library of the smallest tree known to give each set of outputs.

An entry is one node whose arguments are other entries, so it takes constant memory, and shortening
one entry shortens all that are built on it. An entry is always larger than its arguments, so there
are no cycles.
"""

from typing import NamedTuple

import numpy as np

from jaxevo.host import threads
from jaxevo.host.hash_tables import VACANT, empty_table, find_place, hash_of
from jaxevo.host.kernels import helper, kernel
from jaxevo.host.streams import Stream, below, draw_key, new_stream, seek
from jaxevo.schema import saved_as
from jaxevo.trees.genome.forest import (
    CONSTANT,
    Forest,
    code_of,
    empty_forest,
    fill_spans,
    make_node,
    span_of,
    tree_of,
)
from jaxevo.trees.genome.language import Grammar

UNKNOWN = VACANT  # in place of an entry; real ones count from 1


@saved_as("subtree library", "table", "fingerprints", "nodes", "arguments", "used")
class Library(NamedTuple):
    """Room for E entries. It changes in place."""

    table: np.ndarray  # [at least 2 E] int32, a hash table from fingerprints to entries
    fingerprints: np.ndarray  # [1 + E] int64
    nodes: np.ndarray  # [1 + E] int64; a span here is the most nodes that the entry's tree has
    arguments: np.ndarray  # [1 + E, the greatest arity] int32
    used: np.ndarray  # [1] int64, the number of entries


def empty_library(entries: int, grammar: Grammar) -> Library:
    return Library(
        table=empty_table(entries, np.int32),
        fingerprints=np.zeros(1 + entries, np.int64),
        nodes=np.zeros(1 + entries, np.int64),
        arguments=np.zeros((1 + entries, grammar.arities.max()), np.int32),
        used=np.zeros(1, np.int64),
    )


def feed(library: Library, forest: Forest, fingerprints: np.ndarray, grammar: Grammar) -> None:
    """Enters every subtree. A library that was full starts again, from these trees."""
    if _is_full(library):
        library.table[:] = VACANT
        library.used[0] = 0
    entries, unseen = np.empty((2, grammar.max_size), np.int64)
    _feed(library, forest, fingerprints, grammar.arities, entries, unseen)


def look_up(library: Library, fingerprints: np.ndarray) -> np.ndarray:
    """The entry for each fingerprint, or UNKNOWN."""
    entries = np.empty(len(fingerprints), np.int64)
    _look_up(library, fingerprints, entries)
    return entries


def draw(rng: np.random.Generator, library: Library, count: int, draws: int) -> np.ndarray:
    """Entries, each the shortest of some that are drawn at random."""
    entries = np.empty(count, np.int64)
    arguments = (library, entries, int(draws), draw_key(rng))
    threads.run_kernel(_draw, *arguments, count=count, scratch=lambda: (new_stream(),))
    return entries


def expand(library: Library, entries: np.ndarray, grammar: Grammar) -> Forest:
    """The entries' trees."""

    def scratch() -> tuple[np.ndarray]:
        return (np.empty(grammar.max_size, np.int64),)

    forest = empty_forest(span_of(library.nodes[entries]))
    arguments = (library, entries, forest, grammar.arities)
    threads.run_kernel(_expand, *arguments, count=len(entries), scratch=scratch)
    return forest


@helper
def _is_full(library: Library) -> bool:
    return 1 + library.used[0] == len(library.nodes)


@helper
def _arity_of(node: int, arities: np.ndarray) -> int:
    return arities[code_of(node)] if code_of(node) < CONSTANT else 0


@helper
def _place(library: Library, fingerprint: int) -> int:
    """Where the fingerprint is in the hash table, or would go."""
    wanted = (library.fingerprints, fingerprint)
    return find_place(library.table, hash_of(fingerprint), _has_fingerprint, wanted)


@helper
def _has_fingerprint(entry: int, wanted: tuple[np.ndarray, int]) -> bool:
    fingerprints, fingerprint = wanted
    return fingerprints[entry] == fingerprint


@kernel
def _look_up(library: Library, fingerprints: np.ndarray, entries: np.ndarray) -> None:
    for n in range(len(entries)):
        entries[n] = library.table[_place(library, fingerprints[n])]


@kernel
def _draw(
    library: Library,
    entries: np.ndarray,
    draws: int,
    key: int,
    start: int,
    stop: int,
    stream: Stream,
) -> None:
    for index in range(start, stop):
        seek(stream, key, index)
        # A rank holds the span, then the turn, then the entry, so the least needs no branch.
        least = 2**63 - 1
        for turn in range(draws):
            entry = 1 + below(stream, library.used[0])
            rank = span_of(library.nodes[entry]) << 40 | turn << 32 | entry
            least = min(least, rank)
        entries[index] = least & 0xFFFFFFFF


@kernel
def _feed(
    library: Library,
    forest: Forest,
    fingerprints: np.ndarray,
    arities: np.ndarray,
    entries: np.ndarray,
    unseen: np.ndarray,
) -> None:
    """The last two are scratch: each position's entry, and the positions that have to enter."""
    for index in range(len(forest.roots)):
        tree = tree_of(forest, index)
        prints = fingerprints[forest.roots[index] :]
        # Most of a child came out of the library. A subtree just as long as its entry is skipped.
        position = found = 0
        while position < len(tree):
            entry = library.table[_place(library, prints[position])]
            entries[position] = entry
            if span_of(library.nodes[entry]) == span_of(tree[position]):
                position += span_of(tree[position])
            else:
                unseen[found] = position
                found += 1
                position += 1
        for position in unseen[:found][::-1]:  # arguments first
            entries[position] = _enter(
                library, tree[position:], prints[position], entries[position:], arities
            )


@helper
def _enter(
    library: Library, tree: np.ndarray, fingerprint: int, entries: np.ndarray, arities: np.ndarray
) -> int:
    """Records the tree's root if it is new or shorter. `entries` has its arguments' entries."""
    place = _place(library, fingerprint)
    entry = library.table[place]
    arity = _arity_of(tree[0], arities)
    size = argument = 1
    for _ in range(arity):
        if entries[argument] == UNKNOWN:
            return entry
        size += span_of(library.nodes[entries[argument]])
        argument += span_of(tree[argument])
    if entry == UNKNOWN:
        if _is_full(library):
            return UNKNOWN
        library.used[0] += 1
        entry = library.used[0]
        library.table[place] = entry
        library.fingerprints[entry] = fingerprint
    elif size >= span_of(library.nodes[entry]):
        return entry
    library.nodes[entry] = make_node(code_of(tree[0]), size) if arity else tree[0]
    argument = 1
    for n in range(arity):
        library.arguments[entry, n] = entries[argument]
        argument += span_of(tree[argument])
    return entry


@kernel
def _expand(
    library: Library,
    entries: np.ndarray,
    forest: Forest,
    arities: np.ndarray,
    start: int,
    stop: int,
    waiting: np.ndarray,
) -> None:
    for index in range(start, stop):
        tree = forest.nodes[forest.roots[index] :]
        size = 0
        waiting[0] = entries[index]  # a stack
        pending = 1
        while pending:
            pending -= 1
            entry = waiting[pending]
            node = library.nodes[entry]
            tree[size] = node
            size += 1
            for n in range(_arity_of(node, arities) - 1, -1, -1):
                waiting[pending] = library.arguments[entry, n]
                pending += 1
        fill_spans(tree[:size], arities)
