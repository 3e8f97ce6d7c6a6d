"""Checks of users' settings against their annotations, with errors that say what is allowed."""

import dataclasses
import functools
import inspect
import math
import numbers
import sys
import typing
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self, TypeVar

MAX_POPULATION = 16_000_000
Kind = TypeVar("Kind", bound=type)


@dataclasses.dataclass(frozen=True)
class Between:
    """The closed range of a numeric setting."""

    low: float
    high: float = math.inf

    def describe(self, noun: str) -> str:
        if self.high == sys.float_info.max:
            return f"a finite {noun}"
        if self.high < math.inf:
            return f"a {noun} from {self.low:,} to {self.high:,}"
        return f"a {noun} of at least {self.low:,}" if self.low > -math.inf else f"a {noun}"


Share = Annotated[float, Between(0, 1)]
Size = Annotated[float, Between(0, 1_000_000)]
Finite = Annotated[float, Between(-sys.float_info.max, sys.float_info.max)]
Count = Annotated[int, Between(1)]
Seconds = Annotated[float, Between(0)]
Seed = Annotated[int, Between(0)]
PopulationSize = Annotated[int, Between(2, MAX_POPULATION)]


def check(name: str, value: Any, annotation: Any) -> None:
    """Raises ValueError unless the value fits. Annotations that state no limit accept anything."""
    origin = typing.get_origin(annotation)
    arguments = typing.get_args(annotation)
    if origin is typing.Union and arguments[-1] is type(None):
        if value is not None:
            check(name, value, arguments[0])
        return
    if origin is Annotated:
        kind, limits = arguments[:2]
        whole = kind is int
        is_number = isinstance(value, numbers.Integral if whole else numbers.Real)
        if is_number and not isinstance(value, bool) and limits.low <= value <= limits.high:
            return
        allowed = limits.describe("whole number" if whole else "number")
    elif origin is Literal or annotation is bool:
        if value in (choices := arguments or (True, False)):
            return
        allowed = " or ".join(map(repr, choices))
    else:
        return
    raise ValueError(f"{name} must be {allowed}, not {value!r}")


def is_built_in(settings: object) -> bool:
    """Whether its class is this package's. What a user's subclass makes has to be checked."""
    return type(settings).__module__.startswith("jaxevo.")


def _read_annotations(cls: Any) -> dict[str, Any]:
    hints = typing.get_type_hints(cls, include_extras=True)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls)}


_annotations: Callable[[type], dict[str, Any]] = functools.cache(_read_annotations)


class Settings:
    """Base of frozen dataclasses whose fields users set."""

    def __new__(cls, *_: Any, **settings: Any) -> Self:
        known = _annotations(cls)
        for name in settings:
            if name not in known:
                raise TypeError(f"{cls.__name__} has no setting {name!r}; use {', '.join(known)}")
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for name, annotation in _annotations(type(self)).items():
            check(name, getattr(self, name), annotation)


def values_of(settings: Any) -> dict[str, Any]:
    """Each setting by its name; none for a class that is no dataclass."""
    fields = dataclasses.fields(settings) if dataclasses.is_dataclass(settings) else ()
    return {field.name: getattr(settings, field.name) for field in fields}


def with_inherited_args(kind: Kind) -> Kind:
    """Ends a class's docstring with the Args of its bases too, so that `help` shows them all."""
    # `help` begins with the constructor's signature, which annotations would make a page long.
    kind.__init__.__annotations__ = {}  # type: ignore[misc]
    heading = "Args:\n"
    docs = [inspect.cleandoc(base.__doc__ or "") for base in kind.__mro__]
    sections = [doc.partition(heading)[2] for doc in docs if heading in doc]
    summary = docs[0].partition(heading)[0].rstrip()
    kind.__doc__ = f"{summary}\n\n{heading}" + "\n".join(sections)
    return kind
