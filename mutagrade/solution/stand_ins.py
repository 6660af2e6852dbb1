"""Helpers that run inside a leniently checked solution. `leniency.py` adds the lines that call them."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, NoReturn


class Missing(BaseException):
    """This is not an Exception, so that a test which expects any error does not pass on missing code."""


def missing_function(name: str) -> Callable[..., NoReturn]:
    def missing(*arguments: object, **keywords: object) -> NoReturn:
        raise Missing(f"{name} is not defined in the solution")

    return missing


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
