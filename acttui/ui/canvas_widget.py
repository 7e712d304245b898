"""The widget that shows the canvas.

Textual resends every line that changes, in full, with both colours for every stretch. That is
too much for a slow link, so while nothing covers the dashboard only changed cells are written.
This is the one place that uses Textual's private driver.
"""

import numpy as np
from rich.color import ColorSystem
from rich.console import COLOR_SYSTEMS
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from acttui.arrays import Array
from acttui.draw.encode import changed_cells, patch, row_segments

_BYTES_A_CELL = 12  # about what Textual's own repaint takes


class CanvasWidget(Widget):
    ALLOW_SELECT = False
    _cells: Array = np.empty((4, 0, 0), np.int32)

    def show(self, cells: Array) -> int:
        """Gives the bytes that it took."""
        before, self._cells = self._cells, cells
        if before.shape != cells.shape:
            self.refresh()
            return cells.size // len(cells) * _BYTES_A_CELL
        changed = changed_cells(before, cells)
        if self.app.screen is self.screen:
            system = COLOR_SYSTEMS.get(self.app.console.color_system or "", ColorSystem.TRUECOLOR)
            return self.write(patch(cells, changed, system))
        rows, width = np.flatnonzero(changed.any(1)).tolist(), int(cells.shape[2])
        if rows:
            self.refresh(*(Region(0, y, width, 1) for y in rows))
        return len(rows) * width * _BYTES_A_CELL

    def write(self, text: str) -> int:
        if text and self.app._driver:
            self.app._driver.write(text)
            self.app._driver.flush()
        return len(text.encode())

    def render_lines(self, crop: Region) -> list[Strip]:
        # Not `render_line`, whose cache would not know of the cells written directly.
        return [
            Strip(row_segments(self._cells, y)).crop_extend(crop.x, crop.right, Style())
            for y in crop.line_range
        ]
