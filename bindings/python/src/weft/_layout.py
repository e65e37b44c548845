"""Layouts: which rank owns each element, and where it stores it."""

import ctypes
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from . import _header
from ._errors import InvalidError
from ._library import c_int, call, choose, create, int64s, library

Order = Literal["C", "F"]

# Layouts that were collected. A finalizer may run in the middle of another call, so it only lists them.
_unused: list[int] = []


class Layout:
    """How an array is spread over ranks. Make one with `grid`, `patches` or `ids`. It needs no job."""

    def __init__(self, handle: int, ranks: int, order: Order) -> None:
        self._handle = handle
        self._ranks = ranks
        self._order = order
        weakref.finalize(self, _unused.append, handle)
        while _unused:
            call(library().weft_layout_free, _unused.pop())

    @classmethod
    def grid(
        cls,
        shape: Sequence[int],
        grid: Sequence[int] | None = None,
        *,
        cyclic: Sequence[int] | None = None,
        sizes: Mapping[int, Sequence[int]] | None = None,
        order: Order = "C",
        ghost: Sequence[int] | None = None,
        leading: Sequence[int] | None = None,
    ) -> "Layout":
        """Spreads each axis over so many ranks, which fill the grid row by row.

        Each has one block, unless `cyclic` gives the axis a size of block to deal out,
        or `sizes` gives the axis's number a size for each rank.
        """
        grid = [1] * len(shape) if grid is None else grid
        spec = _spec(shape, order, ghost=ghost, leading=leading, grid=grid, cyclic=cyclic)
        if min(grid) < 1:
            raise InvalidError(f"every axis needs a rank, got the grid {tuple(grid)}")
        for axis, blocks in (sizes or {}).items():
            if axis not in range(len(shape)) or len(blocks) != grid[axis]:
                raise InvalidError(f"sizes[{axis}] must be for an axis of the shape, with a size for each of its ranks")
            spec.sizes[axis] = int64s(blocks, "sizes")
        return cls(create(library().weft_grid_layout, ctypes.byref(spec)), int(np.prod(grid)), order)

    @classmethod
    def patches(
        cls,
        shape: Sequence[int],
        patches: Sequence[tuple[int, Sequence[int], Sequence[int]]],
        *,
        ranks: int | None = None,
        order: Order = "C",
        ghost: Sequence[int] | None = None,
        leading: Sequence[int] | None = None,
    ) -> "Layout":
        """Tiles the array with boxes, each given as (rank, lower, upper). The last ranks may have none."""
        spec = _spec(shape, order, ghost=ghost, leading=leading)
        if any(len(lower) != len(shape) or len(upper) != len(shape) for _, lower, upper in patches):
            raise InvalidError(f"the bounds of every patch need {len(shape)} entries, as the shape has")
        owners = int64s((rank for rank, _, _ in patches), "the patches' ranks")
        lower, upper = (int64s((i for _, *bounds in patches for i in bounds[end]), "bounds") for end in (0, 1))
        ranks = c_int(max(owners, default=0) + 1 if ranks is None else ranks)
        handle = create(library().weft_patch_layout, ctypes.byref(spec), ranks, len(patches), owners, lower, upper)
        return cls(handle, ranks, order)

    @classmethod
    def ids(cls, ids: Sequence[Iterable[int]], *, shared: bool = False) -> "Layout":
        """Gives each rank a list of ids, in the order of its array. With `shared`, several ranks may hold one."""
        lists = [int64s(held, "each rank's ids") for held in ids]
        counts = int64s(map(len, lists), "the counts")
        return cls(create(library().weft_id_layout, len(lists), counts, b"".join(lists), bool(shared)), len(lists), "C")

    @property
    def ranks(self) -> int:
        """The number of ranks, with those that own nothing."""
        return self._ranks

    def _share(self, rank: int) -> _header.Share:
        share = _header.Share()
        call(library().weft_layout_share, self._handle, c_int(rank), ctypes.byref(share))
        return share

    def local_shape(self, rank: int) -> tuple[int, ...]:
        """The shape of a rank's array, with ghosts and padding. It is flat for ids, and for several patches."""
        share = self._share(rank)
        return tuple(share.extent[: share.axes])

    def zeros(self, rank: int, dtype: npt.DTypeLike = np.float64) -> npt.NDArray[Any]:
        """A new array that suits a rank."""
        return np.zeros(self.local_shape(rank), dtype, self._order)

    def box(self, rank: int) -> tuple[slice, ...]:
        """The slices of the whole array that a rank owns, if they are one box."""
        share = self._share(rank)
        if not share.elements:
            raise InvalidError(f"rank {rank} owns no elements, so it has no box")
        if not share.is_box:
            raise InvalidError(f"the elements of rank {rank} are not one box; use owned")
        return tuple(map(slice, share.lower[: share.axes], share.upper[: share.axes]))

    def owned(self, rank: int) -> tuple[npt.NDArray[np.int64], npt.NDArray[np.int64]]:
        """Each element's id or flat index in the whole array, and its flat index in the rank's, both in this order."""
        count = self._share(rank).elements
        indices, cells = np.empty((2, count), np.int64)
        call(library().weft_layout_owned, self._handle, c_int(rank), count, indices.ctypes, cells.ctypes)
        return indices, cells


def _spec(shape: Sequence[int], order: Order, **lists: Sequence[int] | None) -> _header.LayoutSpec:
    if not 1 <= len(shape) <= _header.MAX_AXES:
        raise InvalidError(f"a shape has from 1 to {_header.MAX_AXES} axes, got {len(shape)}")
    spec = _header.LayoutSpec(axes=len(shape), order=choose(order, ("C", "F"), "the order"))
    for name, values in {"shape": shape, **lists}.items():
        if values is not None:
            if len(values) != len(shape):
                raise InvalidError(f"{name} has {len(values)} entries, and the shape has {len(shape)}")
            getattr(spec, name)[: len(shape)] = int64s(values, name)
    return spec
