"""Writing queries and formulas as text, LaTeX and MathML.

One walk lays a tree out; a style says how each piece is spelt. An open value is written as its
variable's name, with primes where one variable has several.
"""

import html
import re
from collections.abc import Iterable
from functools import partial
from typing import ClassVar

from whyfore.query.formula import AnyValue, Sum, ValueOf
from whyfore.query.syntax import (
    WRITERS,
    Addition,
    Atom,
    Constant,
    Difference,
    Effect,
    Event,
    Indicator,
    Inequality,
    Node,
    Probability,
    Product,
    Quotient,
    Symbol,
    Term,
    Value,
    World,
    walk,
)

# Beyond ASCII nearly anything is a letter, so that every script's combining marks are.
LETTER = r"(?:[0-9A-Za-z_.]|[^\s\x00-\x7f\ufeff−“”])"
WORD = rf"{LETTER}+'*"
TIME = r"\(t(?: ?[-+−] ?[0-9]+)?\)"  # as in X(t-1), a node of a window graph
NUMBER = r"[-+−]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"

_BARE = re.compile(rf"(?!do\(){WORD}(?:\(t(?:[-+][0-9]+)?\))?")


class Text:
    """The query language's own spelling, and the base of the other styles."""

    signs: ClassVar = {",": ", ", "=": "=", " ": " ", "equals": " = "}
    stacks_fractions = False

    def name(self, name: str) -> str:
        return name if _BARE.fullmatch(name) else self._quoted(name)

    def label(self, label: str) -> str:
        return self._quoted(label) if re.fullmatch(NUMBER, label) else self.name(label)

    def _quoted(self, text: str) -> str:
        return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'

    def number(self, number: float) -> str:
        return str(number)

    def keyword(self, word: str) -> str:
        return word

    def phrase(self, words: str) -> str:
        return words

    def sign(self, sign: str) -> str:
        return self.signs.get(sign, f" {sign} ")

    def primed(self, name: str, primes: int) -> str:
        return name + "'" * primes

    def subscripted(self, name: str, subscripts: str) -> str:
        return f"{name}[{subscripts}]"

    def bracketed(self, inside: str, brackets: str = "()", tall: bool = False) -> str:
        return f"{brackets[0]}{inside}{brackets[1]}"

    def sum_sign(self, symbols: str) -> str:
        return f"Σ_{{{symbols}}} "

    def fraction(self, above: str, below: str) -> str:
        return f"{above} / {below}"

    def whole(self, content: str) -> str:
        return content


class Latex(Text):
    signs: ClassVar = {",": ", ", "=": "{=}", " ": r"\,", "|": r" \mid ", "*": r" \cdot "}
    signs |= {"⊥": r" \perp\!\!\!\perp ", "equals": " = "}
    signs |= {"<=": r" \le ", ">=": r" \ge ", "!=": r" \ne "}
    stacks_fractions = True
    _escapes = str.maketrans(
        {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
        | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
        | {mark: "\\" + mark for mark in "{}$&#%_"}
        | dict.fromkeys(range(32), " ")
    )

    def name(self, name: str) -> str:
        return name if re.fullmatch("[A-Za-z]", name) else self.label(name)

    def label(self, label: str) -> str:
        return rf"\text{{{label.translate(self._escapes)}}}"

    def keyword(self, word: str) -> str:
        return word if len(word) == 1 else rf"\mathrm{{{word}}}"

    def phrase(self, words: str) -> str:
        return self.label(words)

    def subscripted(self, name: str, subscripts: str) -> str:
        return f"{name}_{{{subscripts}}}"

    def bracketed(self, inside: str, brackets: str = "()", tall: bool = False) -> str:
        return rf"\left({inside}\right)" if tall else super().bracketed(inside, brackets)

    def sum_sign(self, symbols: str) -> str:
        return rf"\sum_{{{symbols}}} "

    def fraction(self, above: str, below: str) -> str:
        return rf"\frac{{{above}}}{{{below}}}"


class MathML(Text):
    signs: ClassVar = {
        " ": '<mspace width="0.2em"/>',
        "+": '<mo lspace="0.4em" rspace="0.4em">+</mo>',
        "-": '<mo lspace="0.4em" rspace="0.4em">−</mo>',
        "*": "<mo>·</mo>",
        "equals": '<mo lspace="0.3em" rspace="0.3em">=</mo>',
        "<": "<mo>&lt;</mo>",
        ">": "<mo>&gt;</mo>",
        "<=": "<mo>≤</mo>",
        ">=": "<mo>≥</mo>",
        "!=": "<mo>≠</mo>",
        "=": '<mo lspace="0.1em" rspace="0.1em">=</mo>',
        "|": '<mo stretchy="false" lspace="0.25em" rspace="0.25em">|</mo>',
    }
    stacks_fractions = True

    def name(self, name: str) -> str:
        return f"<mi>{self._escaped(name)}</mi>"

    def label(self, label: str) -> str:
        return f"<mtext>{self._escaped(label)}</mtext>"

    def _escaped(self, text: str) -> str:
        return html.escape(re.sub(r"[\x00-\x20]", "\N{NO-BREAK SPACE}", text))

    def number(self, number: float) -> str:
        return f"<mn>{number}</mn>"

    def keyword(self, word: str) -> str:
        return self.name(word) if len(word) == 1 else f'<mi mathvariant="normal">{word}</mi>'

    def phrase(self, words: str) -> str:
        return self.label(words)

    def sign(self, sign: str) -> str:
        return self.signs.get(sign, f"<mo>{sign}</mo>")

    def primed(self, name: str, primes: int) -> str:
        return f"<msup>{name}<mo>{'′' * primes}</mo></msup>" if primes else name

    def subscripted(self, name: str, subscripts: str) -> str:
        return f"<msub>{name}<mrow>{subscripts}</mrow></msub>"

    def bracketed(self, inside: str, brackets: str = "()", tall: bool = False) -> str:
        left, right = (f'<mo stretchy="{str(tall).lower()}">{mark}</mo>' for mark in brackets)
        return f"<mrow>{left}{inside}{right}</mrow>"

    def sum_sign(self, symbols: str) -> str:
        return f"<munder><mo>∑</mo><mrow>{symbols}</mrow></munder>"

    def fraction(self, above: str, below: str) -> str:
        return f"<mfrac><mrow>{above}</mrow><mrow>{below}</mrow></mfrac>"

    def whole(self, content: str) -> str:
        space = "http://www.w3.org/1998/Math/MathML"
        return f'<math xmlns="{space}" displaystyle="true"><mrow>{content}</mrow></math>'


STYLES = {"text": Text(), "latex": Latex(), "mathml": MathML()}


def written(item: Node | Term | Event, style: str) -> str:
    """One query, formula, term or event in the style "text", "latex" or "mathml"."""
    writer = Writer(style)
    if isinstance(item, Node):
        return writer.style.whole(writer.formula(item))
    return writer.style.whole(writer.term(item) if isinstance(item, Term) else writer.event(item))


WRITERS.update({style: partial(written, style=style) for style in ("text", "latex", "mathml")})


class Writer:
    """Lays trees out in one style. Its pieces can be joined, then passed to `style.whole`."""

    def __init__(self, style: str) -> None:
        self.style = STYLES[style]

    def formula(self, node: Node) -> str:
        return self.node(node) + self.proviso(node)

    def proviso(self, node: Node) -> str:
        idle = [s for found in walk(node) if isinstance(found, AnyValue) for s in found.over]
        return self.style.phrase(", for any ") + self.symbols(idle) if idle else ""

    def continuation(self, node: Addition | Difference) -> str:
        """The sign and the right side."""
        sign = self.style.sign("+" if isinstance(node, Addition) else "-")
        return sign + self._inside(node.right, _ADDITIVE)

    def joined(self, pieces: Iterable[str]) -> str:
        return self.style.sign(",").join(pieces)

    def symbols(self, symbols: Iterable[Symbol]) -> str:
        return self.joined(map(self.value, dict.fromkeys(symbols)))

    def value(self, value: Value) -> str:
        assert not isinstance(value, Inequality)
        if isinstance(value, Symbol):
            return self.style.primed(self.style.name(value.variable), value.primes)
        return self.style.label(value) if isinstance(value, str) else self.style.number(value)

    def world(self, world: World) -> str:
        return self.joined(
            self.term(value) if isinstance(value, Term) else self.event(Event(variable, value))
            for variable, value in world
        )

    def term(self, term: Term) -> str:
        name = self.style.name(term.variable)
        return self.style.subscripted(name, self.world(term.world)) if term.world else name

    def event(self, event: Event) -> str:
        if isinstance(event.variable, Indicator) and event.value == 1:
            event = event.variable.event._replace(world=event.world)
        if isinstance(event.value, Inequality):
            return self.joined(
                self.term(event.term) + self.style.sign(relation) + self.value(limit)
                for relation, limit in event.value.tests
            )
        if event.value == Symbol(event.variable):
            return self.term(event.term)
        if isinstance(event.value, Symbol) and not event.world:
            return self.value(event.value)
        return self.term(event.term) + self.style.sign("=") + self.value(event.value)

    def node(self, node: Node) -> str:
        style = self.style
        match node:
            case Constant(value) | ValueOf(_, value):
                return self.value(value)
            case Sum(over, body):
                return style.sum_sign(self.symbols(over)) + self._inside(body, _ADDITIVE)
            case AnyValue(_, body):
                return self.node(body)
            case Product(factors):
                return self._product(factors)
            case Quotient(left, right) if style.stacks_fractions:
                return style.fraction(self.node(left), self.node(right))
            case Quotient(left, right):
                above, below = self._inside(left, _OPEN), self._inside(right, (*_OPEN, Product))
                return style.fraction(above, below)
            case Addition() | Difference():
                return self.node(node.left) + self.continuation(node)
            case Effect():
                return self._effect(node)
        assert isinstance(node, Atom)
        return self._atom(node)

    def _inside(self, node: Node, loose: tuple[type, ...]) -> str:
        """A part, in brackets if its kind would otherwise run on into its neighbours."""
        while isinstance(node, AnyValue):
            node = node.body
        stacked = isinstance(node, Quotient) and self.style.stacks_fractions
        ends_in_sum = isinstance(node, Product) and isinstance(node.factors[-1], Sum)
        if (isinstance(node, loose) and not stacked) or (ends_in_sum and Sum in loose):
            return self.style.bracketed(self.node(node), tall=True)
        return self.node(node)

    def _product(self, factors: tuple[Node, ...]) -> str:
        *first, last = factors
        pieces = [self._inside(factor, _OPEN) for factor in first]
        pieces.append(self._inside(last, (*_ADDITIVE, Quotient)))
        numeric = any(isinstance(factor, Constant | Effect) for factor in factors)
        return self.style.sign("*" if numeric else " ").join(pieces)

    def _call(self, head: str, main: str, conditions: list[str], brackets: str = "()") -> str:
        inside = main + self.style.sign("|") + self.joined(conditions) if conditions else main
        return self.style.keyword(head) + self.style.bracketed(inside, brackets)

    def _atom(self, atom: Atom) -> str:
        conditions = [self._call("do", self.world(atom.do), [])] if atom.do else []
        conditions += map(self.event, (*atom.given, *(Event(name, 1) for name in atom.selected)))
        if isinstance(atom, Probability):
            return self._call("P", self.joined(map(self.event, atom.outcomes)), conditions)
        return self._call("E", self.term(atom.term), conditions, "[]")

    def _effect(self, effect: Effect) -> str:
        def picked(variable: str, levels: tuple[Value, ...] = ()) -> str:
            if levels and isinstance(levels[0], Inequality):
                return self.event(Event(variable, levels[0]))
            contrast = self.style.phrase(" vs ").join(map(self.value, levels))
            return self.style.name(variable) + (self.style.sign("=") + contrast if levels else "")

        pieces = [
            picked(effect.treatment, effect.levels),
            picked(effect.outcome, effect.outcome_levels),
            *([self.world(effect.held)] if effect.held else map(picked, effect.mediators)),
        ]
        return self._call(effect.name, self.joined(pieces), [*map(self.event, effect.given)])


_ADDITIVE = (Addition, Difference)
_OPEN = (*_ADDITIVE, Sum, Quotient)
