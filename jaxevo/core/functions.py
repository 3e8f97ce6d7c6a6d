"""What primitives and activations share: a name, an elementwise function and its Python form."""

import dataclasses
import string
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from jaxevo.device import fastmath
from jaxevo.device.precision import float64
from jaxevo.device.tracing import Fingerprint
from jaxevo.settings import Settings


class NamedFunction(Settings):
    """A primitive or an activation. Printers know it as an `export.program.Function`."""

    noun: ClassVar[str]  # what messages call this kind of function
    built_in: ClassVar[bool] = False  # if so, its function takes the module to compute with first
    name: str
    arity: int
    function: Callable
    python: str
    boolean: bool = False  # if so, it computes on truths, packed into the bits of integers

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.name, str) and self.name.isidentifier()):
            raise ValueError(f"the {self.noun}'s name must be an identifier, not {self.name!r}")
        if not callable(self.function):
            raise TypeError(f"the function of {self.name} must be callable, not {self.function!r}")
        self._check_python()
        if not self.built_in:
            self._trace()  # so that one which JAX cannot trace is refused now

    def _check_python(self) -> None:
        parts = string.Formatter().parse(self.python)
        placeholders = {field for _, field, _, _ in parts if field is not None}
        if not placeholders <= {str(n) for n in range(self.arity)}:
            allowed = "{0}" if self.arity == 1 else f"{{0}} to {{{self.arity - 1}}}"
            raise ValueError(
                f"the python form of {self.name} may use only {allowed}, not {self.python!r}"
            )

    def fingerprint(self) -> Fingerprint:
        """What a user's own function computes at present, with the variables that it reads."""
        return Fingerprint(self._trace())

    def _trace(self) -> Any:
        """This works within another trace too, whose values a fingerprint could not read."""
        dtype = "uint32" if self.boolean else "float32"
        arguments = [jax.ShapeDtypeStruct((), dtype)] * self.arity
        try:
            # JAX keeps the trace of a function that it has seen, so it is given a new one.
            return jax.make_jaxpr(lambda each: self.function(*each))(arguments)
        except jax.errors.JAXTypeError as error:
            raise TypeError(
                f"JAX cannot trace the function of {self.name}: use jax.numpy in place of numpy"
                " and math, and jnp.where in place of `if`"
            ) from error

    def apply(self, maths: Any, *arguments: Any) -> Any:
        """The function's value for these `arguments`, which are arrays of the module `maths`.

        A built-in function computes with that module, be it `numpy`, `jax.numpy` or `sympy`.
        A user's own computes in JAX, and for `numpy` in float64.
        """
        if self.built_in:
            return self.function(maths, *arguments)
        if maths is not np:
            return self.function(*arguments)
        with float64():
            return np.asarray(self.function(*arguments))


def own_functions(settings: object) -> list[NamedFunction]:
    """Those among an algorithm's settings that the user wrote."""
    if not dataclasses.is_dataclass(settings):
        return []
    # Unlike `dataclasses.fields`, this includes what is declared as a ClassVar.
    values = [getattr(settings, name) for name in settings.__dataclass_fields__]
    functions = (value for value in jax.tree.leaves(values) if isinstance(value, NamedFunction))
    return [function for function in functions if not function.built_in]


# What each computed when JAX's caches, which belong to the whole process, last took it in.
_COMPILED: weakref.WeakKeyDictionary[NamedFunction, Fingerprint] = weakref.WeakKeyDictionary()


def drop_stale_code(functions: Iterable[NamedFunction]) -> None:
    """JAX knows a function by its identity, but the variables that it reads may have changed."""
    for function in functions:
        present = function.fingerprint()
        if _COMPILED.setdefault(function, present) != present:
            _COMPILED[function] = present
            jax.clear_caches()


def apply_chosen(
    functions: Sequence[NamedFunction],
    choices: Any,
    arguments: Sequence[jax.Array],
    value: jax.Array,
) -> jax.Array:
    """In the search: each element under the function that it chooses, or else `value`."""
    for index, function in enumerate(functions):
        # These change no value. They keep an unchosen function's NaN out of the gradient.
        guarded = [
            jnp.where(choices == index, argument, jax.lax.stop_gradient(argument))
            for argument in arguments
        ]
        result = function.apply(fastmath, *guarded[: function.arity]).astype(value.dtype)
        value = jnp.where(choices == index, result, value)
    return value


Named = TypeVar("Named", bound=NamedFunction)


def look_up(
    given: Iterable[str | Named], kind: type[Named], built_in: Mapping[str, Named]
) -> tuple[Named, ...]:
    """Names become the built-in functions, and repeats are dropped."""
    if isinstance(given, str | NamedFunction):
        raise ValueError(f"{kind.noun}s must be a list, such as [{given!r}], not {given!r}")
    found: dict[str, Named] = {}
    for each in given:
        function = built_in.get(each) if isinstance(each, str) else each
        if not isinstance(function, kind):
            raise ValueError(
                f"unknown {kind.noun} {each!r};"
                f" use {', '.join(built_in)} or a jaxevo.{kind.__name__}"
            )
        holder = found.setdefault(function.name, built_in.get(function.name, function))
        if holder != function:
            raise ValueError(f"the name {function.name!r} is taken by another {kind.noun}")
    return tuple(found.values())


def name_reader(
    own: Iterable[Named], kind: type[Named], built_in: Mapping[str, Named]
) -> Callable[[str], Named]:
    """Finds the function that a saved file names, among the built-in ones and the user's own."""
    known = dict(built_in)
    known.update((function.name, function) for function in look_up(own, kind, built_in))

    def read(name: str) -> Named:
        if name not in known:
            raise LookupError(f"uses the {kind.noun} {name!r}; pass it as load({kind.noun}s=[...])")
        return known[name]

    return read
