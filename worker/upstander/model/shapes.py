"""The fixed set of input shapes that a GPU is given. Each new shape would cost it slow planning."""

from typing import NamedTuple

from upstander.model.batching import GPU

_NARROWEST = 16
_ROWS = (2, 16, 64, GPU.rows)


class Shape(NamedTuple):
    rows: int
    width: int


class Shapes:
    def __init__(self, max_tokens: int) -> None:
        doublings = range(max_tokens.bit_length())
        widths = sorted({min(_NARROWEST << count, max_tokens) for count in doublings})
        self.all = [
            Shape(rows, width)
            for width in widths
            for rows in _ROWS
            if rows * width <= GPU.tokens or rows == _ROWS[0]
        ]

    def choose(self, rows: int, width: int) -> Shape:
        """Returns a shape that is wide enough, and at least half full if possible.

        It may have fewer rows than were asked for.
        """
        width = min(shape.width for shape in self.all if shape.width >= width)
        wide_enough = [shape for shape in self.all if shape.width == width]
        return max(wide_enough[:1] + [shape for shape in wide_enough if shape.rows <= 2 * rows])

    def drop_from(self, too_large: Shape) -> bool:
        """Drops the shapes of that size or larger. Returns False if there is no smaller one."""
        size = too_large.rows * too_large.width
        self.all = [
            shape for shape in self.all if shape.rows * shape.width < size or shape.rows == _ROWS[0]
        ]
        return too_large not in self.all
