"""Two rating vectors and the betas on sliders, with the posterior that they give."""

import io
from collections.abc import Sequence
from typing import Any

import ipywidgets as widgets
from IPython.display import display
from matplotlib.figure import Figure

from ..measures import Bayesian
from ..pairs import trace
from .sketches import draw_posterior

WIDGET = "application/vnd.jupyter.widget-view+json"


def explore(u: Sequence[int], v: Sequence[int]) -> None:
    """Live in JupyterLab. The same output carries a picture, which is all that a report keeps."""
    short = widgets.Layout(width="330px")
    ratings = [
        [widgets.IntSlider(r, 1, 5, description=f"{name}, item {at}", layout=short) for at, r in enumerate(own, 1)]
        for name, own in {"u": u, "v": v}.items()
    ]
    beta1, beta2, c = (
        widgets.FloatSlider(value, min=0, max=top, step=0.1, description=name, layout=short)
        for name, value, top in [("beta1", 1, 1), ("beta2", 0, 1), ("c", 0, 3)]
    )
    picture, caption = widgets.Image(format="png", layout=widgets.Layout(max_width="540px")), widgets.Label()

    def redraw(change: Any = None) -> None:
        if beta1.value + beta2.value > 1 + 1e-9:  # the other beta gives way, and that redraws
            moved, other = (beta1, beta2) if change["owner"] is beta1 else (beta2, beta1)
            other.value = round(1 - moved.value, 1)
            return
        first, second = ([slider.value for slider in own] for own in ratings)
        steps = trace(first, second, Bayesian(round(beta1.value, 1), round(beta2.value, 1), c.value))
        caption.value = f"u = {first}, v = {second}: BS = {steps.similarity:.3f}"
        ax = Figure((6, 2.6), dpi=90, layout="constrained").subplots()
        draw_posterior(ax, steps)
        ax.set(title=caption.value, ylim=(0, 0.5))
        ax.legend(frameon=False)
        ax.figure.savefig(png := io.BytesIO(), format="png")  # type: ignore[union-attr]
        picture.value = png.getvalue()

    controls = [*ratings, [beta1, beta2, c]]
    for slider in (slider for column in controls for slider in column):
        slider.observe(redraw, "value")
    redraw()
    columns = widgets.HBox([widgets.VBox(column) for column in controls], layout=widgets.Layout(flex_flow="wrap"))
    view = {"version_major": 2, "version_minor": 0, "model_id": widgets.VBox([columns, picture, caption]).model_id}
    display({WIDGET: view, "image/png": bytes(picture.value), "text/plain": caption.value}, raw=True)
