"""A model's text: one line a variable, `U ~ Normal(0, 1)` if hidden and `X = 2 * U` if observed."""

import math
import re
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from whyfore.core.errors import WhyforeError
from whyfore.model.language.vocabulary import Label, Steps, call, extend, is_number, join

_SIGNS = r"\-\s\x00-,\/:-@\[-^`{-\x7f×÷\u2000-\u200b\u200e-\u206f\u2190-\u22ff\ufeff"
_NAME = rf"[^{_SIGNS}0-9.][^{_SIGNS}]*"
_KEYWORDS = {"and", "or", "not", "xor", "if", "else"}
_SPELLINGS = {"|": "or", "||": "or", "&": "and", "&&": "and", "−": "-", "–": "-"}

_GRAMMAR = rf"""
start: (NAME | TEXT) DEFINES choice
?choice: either | either "if"i either "else"i choice
!?either: one | either ("or"i | "|" | "||") one -> binary
!?one: both | one "xor"i both -> binary
!?both: denial | both ("and"i | "&" | "&&") denial -> binary
?denial: comparison | ("not"i | "!") denial -> negation
?comparison: sum (COMPARE sum)*
?sum: product | sum (PLUS | MINUS) product -> binary
?product: signed | product TIMES signed -> binary
?signed: power | (PLUS | MINUS) signed -> sign
?power: atom | atom POWER signed
?atom: NUMBER -> number | NAME -> name | TEXT -> text | "(" choice ")"
    | NAME "(" _arguments? ")" -> call
    | NAME "(" "[" _arguments "]" ")" -> call
_arguments: argument ("," argument)* ","?
?argument: choice | choice DEFINES choice -> keyword

NAME: /{_NAME}/
TEXT: /"(\\.|[^"\\])*"|'(\\.|[^'\\])*'/
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
DEFINES: /~|:?=(?!=)/
COMPARE: /[<>=!]=|[<>]/
POWER: /\*\*|\^/
TIMES: /\*(?!\*)|\/\/?|%/
PLUS: "+"
MINUS: /[-−–]/
%ignore /\s+/
"""
_STATEMENT = re.compile(r"""#.*|(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[^;#])+""")


class Line(NamedTuple):
    """A statement, whose names and labels are not yet looked up."""

    number: int
    name: str
    hidden: bool
    steps: Steps


def quoted(name: str) -> str:
    """A variable's name as a model's text spells it."""
    if re.fullmatch(_NAME, name) and name.casefold() not in _KEYWORDS:
        return name
    return enclosed(name, '"')


def enclosed(text: str, mark: str) -> str:
    """Text between quotation marks. Single ones always make a label."""
    text = re.sub(rf"([{mark}\\])", r"\\\1", text).replace("\n", r"\n").replace("\r", r"\r")
    return mark + text + mark


def weighted_sum(terms: Iterable[tuple[float, str]], digits: int) -> str:
    """Text such as `0.5 * A - B + 2`, from weights and what they multiply ("" for nothing)."""
    text = ""
    for weight, term in terms:
        size = repr(float(f"{abs(weight):.{digits}g}")).removesuffix(".0")
        if weight:
            factors = [term] if term and size == "1" else filter(None, [size, term])
            text += f" {'-' if weight < 0 else '+'} {' * '.join(factors)}"
    return "-" + text[3:] if text.startswith(" -") else text[3:] or "0"


def parse_lines(text: str) -> list[Line]:
    """The statements of a model's text. `;` or a new line ends one, and `#` starts a comment."""
    lines = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff")), 1):
        for statement in _STATEMENT.findall(line):
            if statement.strip() and not statement.startswith("#"):
                lines.append(Line(number, *_parse(statement.strip(), number)))
    return lines


def _parse(statement: str, number: int) -> Any:
    try:
        return _parser().parse(statement)
    except UnexpectedInput as error:
        ended = getattr(getattr(error, "token", None), "type", "") == "$END"
        at = error.pos_in_stream or 0
        fault = "ends too early" if ended else f"cannot be read from {statement[at : at + 20]!r}"
        raise WhyforeError(
            f"Line {number} of the model, {statement[:60]!r}, {fault}; write it like "
            "'U ~ Normal(0, 1)' or 'Y = 2 * X + U'."
        ) from None
    except WhyforeError as error:
        raise WhyforeError(f"Line {number} of the model: {error}") from None


@cache
def _parser() -> Lark:
    # With the transformer inside the parser no tree is built, so that depth costs no recursion.
    return Lark(_GRAMMAR, parser="lalr", transformer=_Postfix())


def _spelt(token: Token) -> str:
    if token.type == "NAME":
        return str(token)
    return re.sub(r"\\(.)", lambda m: {"n": "\n", "r": "\r"}.get(m[1], m[1]), token[1:-1])


@v_args(inline=True)
class _Postfix(Transformer):
    def start(self, name: Token, sign: Token, steps: Steps) -> tuple[str, bool, Steps]:
        return _spelt(name), sign == "~", steps

    def choice(self, then: Steps, test: Steps, otherwise: Steps) -> Steps:
        return join(then, test, otherwise, "if")

    def negation(self, value: Steps) -> Steps:
        return extend(value, "not")

    def comparison(self, *parts: Any) -> Steps:
        pairs = [join(a, b, str(sign)) for a, sign, b in zip(parts[::2], parts[1::2], parts[2::2])]
        return join(*pairs, *["and"] * (len(pairs) - 1))

    def binary(self, left: Steps, sign: Token, right: Steps) -> Steps:
        return extend(left, right, _SPELLINGS.get(sign, sign.lower()))

    def sign(self, sign: Token, value: Steps) -> Steps:
        if sign == "+":
            return value
        return [-value[0]] if is_number(value) else extend(value, "neg")

    def power(self, base: Steps, sign: Token, exponent: Steps) -> Steps:
        if sign == "^" and not (is_number(exponent) and exponent[0] not in (0, 1)):
            raise WhyforeError("Here ^ may mean a power or exclusive or; write ** or xor.")
        return join(base, exponent, "**")

    def number(self, token: Token) -> Steps:
        if not math.isfinite(float(token)):
            raise WhyforeError(f"{token[:20]} is too large; write a number under 1e308.")
        return [float(token)]

    def name(self, token: Token) -> Steps:
        return [str(token)]

    def text(self, token: Token) -> Steps:
        return [Label(_spelt(token), token[0] == '"')]

    def keyword(self, key: Steps, _: Token, value: Steps) -> tuple[Any, Steps]:
        if len(key) > 1:
            raise WhyforeError("An argument has = after an expression; to compare, write ==.")
        return getattr(key[0], "text", key[0]), value

    def call(self, name: Token, *arguments: Any) -> Steps:
        plain = [argument for argument in arguments if isinstance(argument, list)]
        named: dict[Any, Steps] = dict(pair for pair in arguments if isinstance(pair, tuple))
        if len(plain) + len(named) < len(arguments):
            raise WhyforeError(f"{name} is given one argument twice; remove one.")
        return call(str(name), plain, named)
