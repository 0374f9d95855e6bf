"""Checking the options of `read_table`."""

from collections.abc import Mapping
from typing import Any

from whyfore.core.errors import (
    WhyforeError,
    as_names,
    is_several,
    require_choice,
    unknown_name,
)
from whyfore.table.schema import (
    DECLARABLE,
)


def check_forms(types: Any, roles: dict[str, Any], decimal: Any) -> None:
    """Refuse what is wrong with the options whatever the table holds."""
    if not isinstance(types, Mapping | None):
        raise WhyforeError('`types` maps names to types, such as {"region": "category"}.')
    for kind in (types or {}).values():
        if not (is_several(kind) and list(kind)):
            require_choice(kind, DECLARABLE, "a type")
    for role, name in roles.items():
        if not isinstance(name, str | None):
            raise WhyforeError(f"`{role}` is the name of one column, not a {type(name).__name__}.")
    if not isinstance(decimal, str | None) or decimal not in (None, ".", ","):
        raise WhyforeError(f"`decimal` is '.' or ',', not {decimal!r}.")


def check_options(
    known: list[str], named: list[str], types: Mapping[str, Any], roles: dict, targets: Any
) -> None:
    present = set(known)
    for name in [*as_names(named), *types]:
        if name not in present:
            raise unknown_name(name, known, "a column of the table")
    special = [name for name in roles.values() if name is not None]
    if len(set(special)) < len(special):
        raise WhyforeError("`weights`, `regime`, `time` and `unit` must name different columns.")
    if targets is not None and roles["regime"] is None:
        raise WhyforeError("`targets` needs `regime`, the column that names each row's experiment.")
