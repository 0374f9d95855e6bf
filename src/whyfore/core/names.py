"""A name that differs from a known one only in letter case matches it, with a note."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping

from whyfore.core.errors import WhyforeError, listed
from whyfore.core.notes import Note


def matches(names: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """The known spelling of each name that is known only in another case."""
    exact, spellings = set(known), defaultdict(list)
    if not (unknown := [name for name in names if name not in exact and isinstance(name, str)]):
        return {}
    for other in dict.fromkeys(known):
        spellings[str(other).casefold()].append(other)
    found = {name: spellings[name.casefold()] for name in unknown if name.casefold() in spellings}
    for name in (name for name, others in found.items() if len(others) > 1):
        raise WhyforeError(
            f"{name!r} could be {listed(map(repr, found[name]), last='or')}, which differ only in "
            "letter case; spell it exactly as one of them."
        )
    return {name: others[0] for name, others in found.items()}


def unused_name(name: str, taken: Container[str]) -> str:
    """`name`, lengthened if it is taken."""
    return unused_name(f"{name}_", taken) if name in taken else name


def match_notes(matched: Mapping[str, str]) -> list[Note]:
    pairs = listed(f"{name!r} to {other!r}" for name, other in matched.items())
    told = f"Ignored letter case, to match {pairs}."
    return [Note("name-case", told, dict.fromkeys([*matched, *matched.values()]))] * bool(matched)
