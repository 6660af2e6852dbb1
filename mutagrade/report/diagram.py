"""Draws a probe's boxes and arrows, as text and as SVG geometry."""

from collections import Counter
from typing import NamedTuple

from ..probe.protocol import Arrow, Diagram

_STEP, _BOX_HEIGHT, _MARGIN, _LETTER = 36, 30, 12, 9


def _drawable(diagram: Diagram) -> list[Arrow]:
    places = range(len(diagram.boxes))
    return [arrow for arrow in diagram.arrows if arrow.source in places and arrow.target in places]


def as_text(diagram: Diagram) -> list[tuple[str, bool]]:
    """Returns a line of boxes and then a line for each arrow, each paired with whether it is highlighted."""
    labels = [f"[{box}]" if place in diagram.highlight else box for place, box in enumerate(diagram.boxes)]
    step = max(map(len, labels), default=0) + 5
    lines = [("".join(label.ljust(step) for label in labels).rstrip(), False)]
    for arrow in _drawable(diagram):
        cells = list(("|" + " " * (step - 1)) * len(diagram.boxes))
        start, end, shaft = arrow.source * step, arrow.target * step, "=" if arrow.highlight else "-"
        if start == end:
            cells[start : start + 4] = f"o<{shaft}'"
        else:
            cells[min(start, end) + 1 : max(start, end)] = shaft * (abs(start - end) - 1)
            cells[start], cells[end + (1 if end < start else -1)] = "o", "<" if end < start else ">"
        lines.append((("".join(cells) + arrow.label).rstrip(), arrow.highlight))
    return lines


class Box(NamedTuple):
    label: str
    x: float
    width: float


class Curve(NamedTuple):
    path: str
    head: str
    highlight: bool
    label: str


class Drawing(NamedTuple):
    width: float
    top: float
    height: float
    box_height: float
    boxes: list[Box]
    curves: list[Curve]


def as_drawing(diagram: Diagram) -> Drawing:
    """Arrows that point forward arc above the boxes, and the others below."""
    boxes: list[Box] = []
    x: float = _MARGIN
    for label in diagram.boxes:
        boxes.append(Box(label, x, max(38, _LETTER * len(label) + 16)))
        x += boxes[-1].width + _STEP
    curves, above, below = [], 0.0, 0.0
    drawn: Counter[tuple[int, int]] = Counter()
    for arrow in _drawable(diagram):
        repeats = drawn[arrow.source, arrow.target]  # A repeated arrow goes round the earlier ones.
        drawn[arrow.source, arrow.target] += 1
        source, target = boxes[arrow.source], boxes[arrow.target]
        span, is_forward = abs(arrow.target - arrow.source), arrow.target > arrow.source
        # Longer arrows leave and arrive nearer the middle, so that they nest and do not cross.
        shift = (max(14 - 4 * span, 2) - 11 * repeats) * (1 if is_forward else -1)
        start, end = source.x + source.width / 2 + shift, target.x + target.width / 2 - shift
        rise = 22 + 14 * max(span, 1) + 12 * repeats
        above, below = (max(above, rise), below) if is_forward else (above, max(below, rise))
        edge, away = (0, -1) if is_forward else (_BOX_HEIGHT, 1)
        peak, neck = edge + away * rise, edge + away * 8
        path = f"M{start:g},{edge} C{start:g},{peak} {end:g},{peak} {end:g},{neck}"
        curves.append(
            Curve(path, f"{end:g},{edge} {end - 5:g},{neck} {end + 5:g},{neck}", arrow.highlight, arrow.label)
        )
    top = -0.8 * above - 6
    return Drawing(x - _STEP + _MARGIN, top, _BOX_HEIGHT + 0.8 * below + 6 - top, _BOX_HEIGHT, boxes, curves)
