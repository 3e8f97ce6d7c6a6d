"""An environment's functions, traced once, on states that a loop and the host can both carry."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.extend.core import jaxpr_as_fun

from jaxevo.device.tracing import Fingerprint

State = list[Any]  # the arrays of the environment's own state, with each key as its integers
_SEED = jax.ShapeDtypeStruct((), "uint32")


class Dynamics:
    """The environment's Python runs only here, so code that is compiled later cannot differ.

    Args:
        reset: from a key to a state, which is any pytree.
        step: from a state and an action to the next state, the reward, and whether it is over.
        observe: from a state to the pytree of what a policy sees.
        action: the shape and dtype of an action.
    """

    def __init__(
        self, reset: Callable, step: Callable, observe: Callable, action: jax.ShapeDtypeStruct
    ) -> None:
        self._action = action
        self._observe = observe
        self._reset, self._form = _trace(lambda seed: (reset(jax.random.PRNGKey(seed)),), _SEED)
        # A state may start with `reward=0` and go on with 0.3, and one such array may feed
        # another. So its arrays are widened until a step no longer changes their types.
        while True:
            self._step, after = _trace(
                lambda state, action: step(self.unpack(state), action), self._form.arrays, action
            )
            wider = self._form.widened(after)
            if wider == self._form:
                break
            self._form = wider
        seen = jax.make_jaxpr(self.observe)(self._form.arrays)
        self.fingerprint = Fingerprint(self._reset, self._step, seen)

    def reset(self, seed: jax.Array) -> State:
        return self._form.fit(jaxpr_as_fun(self._reset)(seed))

    def step(self, state: State, action: jax.Array) -> tuple[State, jax.Array, jax.Array]:
        """The next state, the reward, and whether the episode is over."""
        *after, reward, over = jaxpr_as_fun(self._step)(*state, _fit(action, self._action))
        return self._form.fit(after), jnp.reshape(reward, ()), jnp.reshape(over, ()) != 0

    def observe(self, state: State) -> jax.Array:
        """[inputs]"""
        parts = jax.tree.leaves(self._observe(self.unpack(state)))
        return jnp.concatenate([jnp.ravel(part) for part in parts], dtype=float)

    def unpack(self, state: State) -> Any:
        """The environment's own state. Its dictionaries are new, so a step may change them."""
        leaves = [
            array if kind is None else jax.random.wrap_key_data(array, impl=kind)
            for array, kind in zip(state, self._form.key_kinds, strict=True)
        ]
        return jax.tree.unflatten(self._form.structure, leaves)


class _Form(NamedTuple):
    """How a state is laid out."""

    structure: Any
    key_kinds: list[Any]  # for each array, the kind of typed key that it stands for, or None
    arrays: list[jax.ShapeDtypeStruct]

    def fit(self, arrays: list[jax.Array]) -> State:
        return [_fit(array, form) for array, form in zip(arrays, self.arrays, strict=True)]

    def widened(self, after: "_Form") -> "_Form":
        """A form that holds both this state and the one after it."""
        if after.structure != self.structure:
            raise ValueError(
                "the environment's step must return a state with the same parts as its reset,"
                f" but gave {after.structure} after {self.structure}"
            )
        return self._replace(arrays=list(map(_wider, self.arrays, after.arrays)))


def _wider(old: jax.ShapeDtypeStruct, new: jax.ShapeDtypeStruct) -> jax.ShapeDtypeStruct:
    """A weak type is that of a Python number, which takes on any other."""
    examples = (each.dtype.type(0).item() if each.weak_type else each.dtype for each in (old, new))
    shape = new.shape if new.size > old.size else old.shape
    is_weak = old.weak_type and new.weak_type
    return jax.ShapeDtypeStruct(shape, jnp.result_type(*examples), weak_type=is_weak)


def _fit(array: jax.Array, form: jax.ShapeDtypeStruct) -> jax.Array:
    """Environments are loose about shapes too, as between [] and [1]."""
    array = jnp.asarray(array, form.dtype)
    if array.size == form.size:
        return jnp.reshape(array, form.shape)
    return jnp.broadcast_to(array, form.shape)


def _trace(function: Callable, *arguments: Any) -> tuple[Any, _Form]:
    """For a function whose first result is a state. Its trace gives that as plain arrays."""
    forms = []

    def flat(*arguments: Any) -> list[jax.Array]:
        state, *others = function(*arguments)
        leaves, structure = jax.tree.flatten(state)
        leaves = [jnp.asarray(leaf) for leaf in leaves]
        kinds = [jax.random.key_impl(leaf) if _is_key(leaf) else None for leaf in leaves]
        arrays = [jax.random.key_data(leaf) if _is_key(leaf) else leaf for leaf in leaves]
        shapes = [jax.ShapeDtypeStruct(a.shape, a.dtype, weak_type=a.weak_type) for a in arrays]
        forms.append(_Form(structure, kinds, shapes))
        return [*arrays, *map(jnp.asarray, others)]

    traced = jax.make_jaxpr(flat)(*arguments)
    return traced, forms[0]


def _is_key(array: jax.Array) -> bool:
    return jnp.issubdtype(array.dtype, jax.dtypes.prng_key)
