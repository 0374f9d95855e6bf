"""Named tuples that kernels pass by address, as a type of Numba's extension interface.

By value, a tuple of a dozen arrays is a hundred arguments, and most of what is compiled is then
the shuffling of those. A kernel reads the fields of a reference just as it would the tuple's.
"""

from typing import Any

from numba import extending, types
from numba.core.typing.templates import AttributeTemplate


class Reference(types.Type):
    """The tuple must not change while it is referred to, though the cells of its arrays may."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Reference({dtype})")

    @property
    def key(self) -> Any:
        return self.dtype


def passed(kind: Any) -> Any:
    """The type in which a value of this type is handed on."""
    return Reference(kind) if isinstance(kind, types.BaseNamedTuple) else kind


extending.register_model(Reference)(extending.models.PointerModel)


@extending.infer_getattr
class _Fields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:  # type: ignore[override]
        fields = kind.dtype.fields
        return passed(kind.dtype[fields.index(name)]) if name in fields else None


@extending.lower_getattr_generic(Reference)
def _field(context: Any, builder: Any, kind: Reference, address: Any, name: str) -> Any:
    at, index = kind.dtype.fields.index(name), context.get_value_type(types.int32)
    address = builder.gep(address, [index(0), index(at)], inbounds=True)
    if isinstance(kind.dtype[at], types.BaseNamedTuple):
        return address
    value = builder.load(address)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value
