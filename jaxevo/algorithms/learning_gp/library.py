"""A library of the smallest tree known to give each set of outputs.

An entry is one node whose arguments are other entries, so it takes constant memory, and shortening
one entry shortens all that are built on it. An entry is always larger than its arguments, so there
are no cycles.
"""

from typing import NamedTuple

import numpy as np

from jaxevo.host import threads
from jaxevo.host.kernels import helper, kernel
from jaxevo.host.sizes import round_up
from jaxevo.host.streams import Stream, below, draw_key, new_stream, scramble, seek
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

UNKNOWN = 0  # in place of an entry; real ones count from 1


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
        np.zeros(round_up(2 * entries), np.int32),
        np.zeros(1 + entries, np.int64),
        np.zeros(1 + entries, np.int64),
        np.zeros((1 + entries, grammar.arities.max()), np.int32),
        np.zeros(1, np.int64),
    )


def feed(library: Library, forest: Forest, fingerprints: np.ndarray, grammar: Grammar) -> None:
    """Enters every subtree. A library that was full starts again, from these trees."""
    if library.used[0] + 1 == len(library.nodes):
        library.table[:] = library.used[0] = 0
    _feed(library, forest, fingerprints, grammar.arities, *np.empty((2, grammar.max_size), int))


def look_up(library: Library, fingerprints: np.ndarray) -> np.ndarray:
    """The entry for each fingerprint, or UNKNOWN."""
    entries = np.empty(len(fingerprints), np.int64)
    _look_up(library, fingerprints, entries)
    return entries


def draw(rng: np.random.Generator, library: Library, count: int, draws: int) -> np.ndarray:
    """Entries, each the shortest of some that are drawn at random."""
    entries, key = np.empty(count, np.int64), draw_key(rng)

    def block(start: int, stop: int) -> None:
        _draw(library, entries, int(draws), key, start, stop, new_stream())

    threads.in_blocks(count, block)
    return entries


def expand(library: Library, entries: np.ndarray, grammar: Grammar) -> Forest:
    """The entries' trees."""
    forest = empty_forest(span_of(library.nodes[entries]))

    def block(start: int, stop: int) -> None:
        waiting = np.empty(grammar.max_size, np.int64)
        _expand(library, entries, forest, grammar.arities, start, stop, waiting)

    threads.in_blocks(len(entries), block)
    return forest


@helper
def _place(library: Library, fingerprint: int) -> int:
    """Where the fingerprint is in the hash table, or would go."""
    mask = len(library.table) - 1
    place = int(np.int64(scramble(np.uint64(fingerprint)))) & mask
    while library.table[place] and library.fingerprints[library.table[place]] != fingerprint:
        place = (place + 1) & mask
    return place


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
        least = 2**63 - 1
        for n in range(draws):  # by span, and then by turn
            entry = 1 + below(stream, library.used[0])
            least = min(least, span_of(library.nodes[entry]) << 40 | n << 32 | entry)
        entries[index] = least & 0xFFFFFFFF


@kernel
def _feed(
    library: Library,
    forest: Forest,
    fingerprints: np.ndarray,
    arities: np.ndarray,
    entries: np.ndarray,
    news: np.ndarray,
) -> None:
    for index in range(len(forest.roots)):
        tree, prints = tree_of(forest, index), fingerprints[forest.roots[index] :]
        # Most of a child came out of the library. A subtree just as long as its entry is skipped.
        position = found = 0
        while position < len(tree):
            entry = entries[position] = library.table[_place(library, prints[position])]
            if span_of(library.nodes[entry]) == span_of(tree[position]):
                position += span_of(tree[position])
            else:
                news[found] = position
                position, found = position + 1, found + 1
        for position in news[:found][::-1]:  # arguments first
            entries[position] = _enter(
                library, tree[position:], prints[position], entries[position:], arities
            )


@helper
def _enter(
    library: Library, tree: np.ndarray, fingerprint: int, entries: np.ndarray, arities: np.ndarray
) -> int:
    """Records the tree's root if it is new or shorter. `entries` has its arguments' entries."""
    place, code = _place(library, fingerprint), code_of(tree[0])
    entry, arity = library.table[place], arities[code] if code < CONSTANT else 0
    size = argument = 1
    for _ in range(arity):
        if entries[argument] == UNKNOWN:
            return entry
        size += span_of(library.nodes[entries[argument]])
        argument += span_of(tree[argument])
    if entry == UNKNOWN:
        if library.used[0] + 1 == len(library.nodes):
            return UNKNOWN
        library.used[0] += 1
        entry = library.table[place] = library.used[0]
        library.fingerprints[entry] = fingerprint
    elif size >= span_of(library.nodes[entry]):
        return entry
    library.nodes[entry], argument = make_node(code, size) if arity else tree[0], 1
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
        size, pending, waiting[0] = 0, 1, entries[index]
        while pending:
            pending -= 1
            entry = waiting[pending]
            tree[size] = library.nodes[entry]
            code, size = code_of(tree[size]), size + 1
            for n in range((arities[code] if code < CONSTANT else 0) - 1, -1, -1):
                waiting[pending] = library.arguments[entry, n]
                pending += 1
        fill_spans(tree[:size], arities)
