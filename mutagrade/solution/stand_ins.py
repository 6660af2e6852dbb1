"""Helpers that run inside a solution. `leniency.py` adds the lines that call them."""

from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from typing import Any, NoReturn

from ..probe.answers import MissingFromSolution


def missing_function(name: str) -> Callable[..., NoReturn]:
    def missing(*arguments: object, **keywords: object) -> NoReturn:
        raise MissingFromSolution(f"{name} is not defined in the solution")

    return missing


def missing_value(name: str) -> object:
    """Returns an object that fails every test which does anything with it."""
    uses = "bool call contains eq float getitem gt ge int iter le len lt ne round str sub rsub".split()  # noqa: SIM905
    return type("Missing", (), {f"__{use}__": missing_function(name) for use in uses})()


def missing_class(name: str) -> type:
    """Returns an exception class, because a test may name the missing class in `pytest.raises`."""
    return type(name, (Exception,), {"__init__": missing_function(name)})


def _accepting(function: Callable[..., object], renamed: Mapping[str, str]) -> Callable[..., object]:
    @wraps(function)
    def call(*arguments: object, **keywords: object) -> object:
        return function(*arguments, **{renamed.get(name, name): value for name, value in keywords.items()})

    return call


def accept_keywords(module: dict[str, Any], path: str, renamed: Mapping[str, str]) -> None:
    """Lets the function or `Class.method` at `path` take each key of `renamed` for the parameter that it maps to."""
    top, *below = path.split(".")
    if not below:
        module[top] = _accepting(module[top], renamed)
        return
    owner = module[top]
    for name in below[:-1]:
        owner = getattr(owner, name)
    method = next(vars(cls)[below[-1]] for cls in owner.__mro__ if below[-1] in vars(cls))
    if isinstance(method, staticmethod | classmethod):
        setattr(owner, below[-1], type(method)(_accepting(method.__func__, renamed)))
    else:
        setattr(owner, below[-1], _accepting(method, renamed))


def _documented(scope: Mapping[str, Any], module: str, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yields the functions and classes in which doctest would look for examples."""
    for name, value in scope.items():
        value = value.__func__ if isinstance(value, staticmethod | classmethod) else value
        if isinstance(value, property) or (callable(value) and getattr(value, "__module__", None) == module):
            yield prefix + name, value
            if isinstance(value, type) and value.__qualname__ == prefix + name:
                yield from _documented(vars(value), module, f"{prefix}{name}.")


def use_doctests(module: dict[str, Any], doctests: dict[str, str]) -> None:
    """Puts the teacher's doctests in the place of the module's own. Those of a missing name go to `__test__`."""
    module["__doc__"], found = doctests.pop("", None), dict(_documented(module, module["__name__"]))
    for value in found.values():
        if ">>>" in (value.__doc__ or ""):
            value.__doc__ = None
    for name, value in found.items():
        if name in doctests and ">>>" not in (value.__doc__ or ""):
            value.__doc__ = doctests.pop(name)
    module["__test__"] = doctests
