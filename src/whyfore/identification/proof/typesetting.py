"""A formula and its steps for a page: long lists get a letter, and long lines can wrap."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from whyfore.identification.proof.steps import RULES, Step
from whyfore.query.formula import Binder
from whyfore.query.notation import MathML, Text, Writer
from whyfore.query.syntax import Addition, Difference, Node, Symbol, atoms, variables, walk

_LETTERS = "ZWCVLABDGHKMNQRST"
_SMALLEST_GROUP = 3
_PRIMES = range(4)
_BREAK = "\n"  # where a line may break; a name's own line breaks are written as spaces
_WIDEST = 36  # letters that stay on one line, in the narrowest view
_TAG = re.compile("<[^>]*>")


class Typeset(NamedTuple):
    formula: str  # one or more <math> elements, with spaces between at which a line may break
    steps: tuple[tuple[str, str], ...]  # each equation in that form, and "rule: reason" as text
    legend: dict[str, tuple[str, ...]]  # the variables that each bold letter stands for


def typeset(formula: Node, steps: Iterable[Step]) -> Typeset:
    steps = tuple(steps)
    groups = _groups(formula)
    taken = _names(formula, steps) if groups else set()
    legend = dict(zip((letter for letter in _LETTERS if letter not in taken), groups))
    page, text = _Page(legend), _Abbreviating(Text(), legend)

    def line(step: Step) -> tuple[str, str]:
        reason = step.separation.written(text) if step.separation else RULES[step.rule]
        return page.style.whole(step.written(page)), f"{step.rule}: {reason}"

    return Typeset(page.style.whole(page.formula(formula)), tuple(map(line, steps)), legend)


def wrapping(node: Node) -> str:
    """A query or formula as `Typeset.formula` has it, with every name written out."""
    page = _Page({})
    return page.style.whole(page.formula(node))


def _names(formula: Node, steps: Sequence[Step]) -> set[str]:
    """The variables on the page, which a group's letter must not be mistaken for."""
    names = set(variables(formula))
    for step in steps:
        names.update(variables(step.before), variables(step.after))
        if claim := step.separation:
            names.update(term.variable for terms in (*claim.groups, claim.given) for term in terms)
            names.update(claim.into, claim.out_of)
    return names


def _groups(formula: Node) -> list[tuple[str, ...]]:
    """The sets of summed variables that the formula only ever lists together, largest first."""
    lists: list[Sequence] = []
    for atom in atoms(formula):
        parts = getattr(atom, "outcomes", ()), atom.given, atom.do
        lists += ([item.value for item in part] for part in parts)
    bound = [node.over for node in walk(formula) if isinstance(node, Binder)]
    places: dict[str, list[tuple[int, int]]] = {s.variable: [] for over in bound for s in over}
    for number, values in enumerate(lists + bound):
        for value in values:
            if isinstance(value, Symbol) and value.variable in places:
                places[value.variable].append((number, value.primes))
    alike: dict[tuple, list[str]] = {}
    for name, found in places.items():
        alike.setdefault(tuple(found), []).append(name)
    large = (tuple(names) for names in alike.values() if len(names) >= _SMALLEST_GROUP)
    return sorted(large, key=len, reverse=True)


class _Abbreviating(Writer):
    def __init__(self, style: Text, legend: Mapping[str, tuple[str, ...]]) -> None:
        self.style = style
        self.short = {
            self.value(Symbol(letter, primes)): {self.value(Symbol(n, primes)) for n in names}
            for letter, names in legend.items()
            for primes in _PRIMES
        }

    def joined(self, pieces: Iterable[str]) -> str:
        listed = list(pieces)
        for letter, group in self.short.items():
            if group.issubset(listed):
                listed = list(dict.fromkeys(letter if p in group else p for p in listed))
        return super().joined(listed)


def _fits(markup: str, widest: int = _WIDEST) -> bool:
    return markup.count(_BREAK) < widest and len(_TAG.sub("", markup)) <= widest


def _unbroken(markup: str) -> str:
    return markup.replace(_BREAK, "")


class _Breakable(MathML):
    """No browser breaks a line within an element, so what is too wide is written outside any."""

    def __init__(self, bold: Iterable[str]) -> None:
        self._bold = set(bold)

    def name(self, name: str) -> str:
        return f'<mi class="set">{name}</mi>' if name in self._bold else super().name(name)

    def sign(self, sign: str) -> str:
        written = super().sign(sign)
        if sign in ("+", "-", "*", "/", "equals"):
            return _BREAK + written
        return written + _BREAK * (sign in (",", " ", "|"))

    def phrase(self, words: str) -> str:
        return super().phrase(words) + _BREAK

    def subscripted(self, name: str, subscripts: str) -> str:
        first, *rest = [_unbroken(subscripts)] if _fits(subscripts) else subscripts.split(_BREAK)
        bases = [name, *["<mrow></mrow>"] * len(rest)]
        return _BREAK.join(map(super().subscripted, bases, [first, *rest]))

    def sum_sign(self, symbols: str) -> str:
        if _fits(symbols):
            stays = _fits(symbols, _WIDEST // 3)  # a narrow sign is not left alone at a line's end
            return super().sum_sign(_unbroken(symbols)) + ("" if stays else _BREAK)
        return self.subscripted("<mo>∑</mo>", symbols) + _BREAK

    def bracketed(self, inside: str, brackets: str = "()", tall: bool = False) -> str:
        if _BREAK not in inside or _fits(inside):
            return super().bracketed(_unbroken(inside), brackets, tall)
        left, right = (f'<mo stretchy="false">{mark}</mo>' for mark in brackets)
        return left + inside + right

    def fraction(self, above: str, below: str) -> str:
        if _fits(above) and _fits(below):
            return super().fraction(_unbroken(above), _unbroken(below))
        sides = (self.bracketed(side, "[]") for side in (above, below))
        return self.bracketed(self.sign("/").join(sides))

    def whole(self, content: str) -> str:
        return " ".join(map(super().whole, filter(None, content.split(_BREAK))))


class _Page(_Abbreviating):
    def __init__(self, legend: Mapping[str, tuple[str, ...]]) -> None:
        super().__init__(_Breakable(legend), legend)

    def node(self, node: Node) -> str:
        if not isinstance(node, Addition | Difference):
            written = super().node(node)
            return _unbroken(written) if _fits(written) else written
        left = self.node(node.left)
        if not isinstance(node.left, Addition | Difference):
            left = self._set_apart(left)
        if isinstance(node.right, Addition | Difference):
            return left + self.continuation(node)
        sign = self.style.sign("+" if isinstance(node, Addition) else "-")
        return left + sign + self._set_apart(self.node(node.right))

    def _set_apart(self, operand: str) -> str:
        """Without brackets, two fractions and the minus between them read as one fraction."""
        return self.style.bracketed(operand, tall=True) if "<mfrac>" in operand else operand
