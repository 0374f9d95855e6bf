"""A set of nodes as an integer, with one bit for each."""

from collections.abc import Iterable


def bits(nodes: Iterable[int]) -> int:
    """The set of some distinct nodes."""
    return sum(1 << int(node) for node in nodes)


def members(nodes: int) -> list[int]:
    """The nodes in a set, lowest first."""
    found = []
    while nodes:
        found.append(last := nodes.bit_length() - 1)
        nodes ^= 1 << last
    return found[::-1]
