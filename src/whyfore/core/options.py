"""The refusal of an option that a verb does not take, which says where it belongs."""

from collections.abc import Callable, Collection
from functools import wraps
from importlib import import_module
from inspect import signature
from typing import ParamSpec, TypeVar

from whyfore.core.errors import WhyforeError, listed, unknown_name

P = ParamSpec("P")
R = TypeVar("R")

_VERBS = ("read_table", "discover", "estimate", "check", "independence", "identify", "fit")


def verb(function: Callable[P, R]) -> Callable[P, R]:
    """The function, refusing a keyword that it does not take."""
    known = tuple(signature(function).parameters)

    @wraps(function)
    def checked(*arguments: P.args, **options: P.kwargs) -> R:
        for option in options:
            if option not in known:
                raise unknown_option(option, known, function.__name__)
        return function(*arguments, **options)

    return checked


def unknown_option(option: str, known: Collection[str], whose: str) -> WhyforeError:
    """The refusal for an option that is none of the `known` ones of a verb or method."""
    package = import_module("whyfore")  # the public names, which load on first use
    owners = [
        name
        for name in _VERBS
        if (own := signature(getattr(package, name)).parameters.get(option))
        and own.kind is own.KEYWORD_ONLY
    ]
    if not owners:
        return unknown_name(option, known, f"an option of {whose}")
    advice = "give it there, or leave it out"
    if owners[0] == "read_table" and whose != "read_table":
        advice = f"read the data with read_table(data, {option}=...), and pass that table"
    return WhyforeError(
        f"{option!r} is not an option of {whose}, but of {listed(owners)}; {advice}."
    )
