"""Lists, tuples and dictionaries of tensors, as the flat lists that C++ takes."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from cornu._core import Tensor


def map_leaves(transform: Callable[[Any], Any], nest: Any) -> Any:
    """A nest of the same structure, with each leaf transformed. None is no leaf."""
    if isinstance(nest, list | tuple):
        return _sequence_like(nest, [map_leaves(transform, item) for item in nest])
    if isinstance(nest, Mapping):
        # Two dictionaries with the same keys must give their leaves in the same order.
        mapped = {key: map_leaves(transform, nest[key]) for key in sorted(nest, key=str)}
        return {key: mapped[key] for key in nest}
    return None if nest is None else transform(nest)


def leaves_of(nest: Any) -> list[Any]:
    """The leaves, in the order of `map_leaves`."""
    leaves: list[Any] = []
    map_leaves(leaves.append, nest)
    return leaves


def with_leaves(nest: Any, leaves: Iterable[Any]) -> Any:
    """The inverse of `leaves_of`."""
    remaining = iter(leaves)
    return map_leaves(lambda _: next(remaining), nest)


def tensors_of(nest: Any) -> list[Tensor]:
    """The leaves that are tensors."""
    return [leaf for leaf in leaves_of(nest) if isinstance(leaf, Tensor)]


def with_tensors(nest: Any, tensors: Iterable[Any]) -> Any:
    """The inverse of `tensors_of`."""
    remaining = iter(tensors)
    return map_leaves(lambda leaf: next(remaining) if isinstance(leaf, Tensor) else leaf, nest)


def restored(nest: Any, structure: Any) -> Any:
    """What came back from C++, which has only lists and string keys, in `structure` again."""
    if isinstance(structure, dict):
        return {key: restored(nest[str(key)], item) for key, item in structure.items()}
    if isinstance(structure, list | tuple):
        return _sequence_like(structure, list(map(restored, nest, structure)))
    return nest


def _sequence_like(original: list[Any] | tuple[Any, ...], items: list[Any]) -> Any:
    if isinstance(original, list):
        return items
    return type(original)(*items) if hasattr(original, "_fields") else tuple(items)
