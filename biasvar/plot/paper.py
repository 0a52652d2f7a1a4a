"""A figure that keeps its look after drawing. This module alone loads matplotlib on import."""

import io
from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from biasvar.plot.style import theme


class PaperFigure(Figure):
    """A matplotlib figure that saves with embedded fonts, and shows in a notebook unaided."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        FigureCanvasAgg(self)

    def draw(self, renderer: Any) -> None:
        """Draw in the theme: ticks are made only now."""
        with theme():
            super().draw(renderer)

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        """Save as `Figure.savefig` does, in the theme."""
        engine = self.get_layout_engine()
        with theme():
            # Each pass of the layout is slow and moves the axes a little. One pass for each edit
            # gives the same picture whichever formats were saved before.
            if self.stale and engine is not None:
                engine.execute(self)
            self.set_layout_engine(None)
            try:
                super().savefig(*args, **kwargs)
            finally:
                self.set_layout_engine(engine)
        self.stale = False

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png", dpi=130)
        return picture.getvalue()
