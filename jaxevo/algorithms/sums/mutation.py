"""One mutation of a block."""

from jaxevo.algorithms.sums.domain import Domain
from jaxevo.algorithms.sums.edits import (
    ANY_EDIT,
    BLOCK,
    DONOR,
    PART,
    SPARE,
    Scratch,
    apply_edit,
    small_tree,
)
from jaxevo.host.kernels import helper
from jaxevo.host.streams import below, signed, uniform
from jaxevo.trees.genome.forest import (
    CONSTANT,
    Forest,
    code_of,
    constant_of,
    copy_nodes,
    graft,
    make_constant,
    span_of,
    subtree,
    tree_of,
)
from jaxevo.trees.variation.edits import similar_node

# One uniform draw chooses the mutation: the first of these that it is below, or else an edit.
_JITTER = 0.1  # every constant moves
_REPLACE_NODE = 0.16  # a node becomes a similar one
_HOIST = 0.19  # a subtree becomes the whole block
_DROP_PRIMITIVE = 0.3  # a primitive gives way to one of its arguments

_ROOT_RATE = 0.25  # the chance that the point is the root, rather than any node
_FRESH_DONOR_RATE = 0.7  # the chance that an edit's donor is new, rather than part of a parent
_FINEST_JITTER = 0.01  # a constant moves by up to a share of itself, drawn from this to 1


@helper
def mutate(size: int, parents: Forest, domain: Domain, scratch: Scratch) -> int:
    """Changes the scratch's BLOCK, which has this size. Returns the new size."""
    stream = scratch.stream
    block = scratch.trees[BLOCK, :size]
    point = 0 if uniform(stream) < _ROOT_RATE else below(stream, size)
    old = subtree(block, point)
    choice = uniform(stream)

    if choice < _JITTER:
        for position in range(size):
            if code_of(block[position]) == CONSTANT:
                change = signed(stream) * _FINEST_JITTER ** uniform(stream)
                block[position] = make_constant(constant_of(block[position]) * (1 + change))
        return size
    if choice < _REPLACE_NODE:
        block[point] = similar_node(block[point], domain.grammar, stream)
        return size
    if choice < _HOIST:
        return copy_nodes(old, block)

    part = scratch.trees[PART]  # which will take the place of `old`
    if choice < _DROP_PRIMITIVE and len(old) > 1:
        second = 1 + span_of(old[1])
        keeps_second = second < len(old) and uniform(stream) < 0.5
        part_size = copy_nodes(subtree(old, second if keeps_second else 1), part)
    else:
        donor = scratch.trees[DONOR]
        if uniform(stream) < _FRESH_DONOR_RATE:
            donor_size = small_tree(donor, domain, scratch)
        else:
            parent = tree_of(parents, below(stream, len(parents.roots)))
            donor_size = copy_nodes(subtree(parent, below(stream, len(parent))), donor)
        part_size = apply_edit(ANY_EDIT, old, donor[:donor_size], part, domain, scratch)

    child = scratch.trees[SPARE]
    child_size = graft(block, point, part[:part_size], child)
    return copy_nodes(child[:child_size], scratch.trees[BLOCK])
