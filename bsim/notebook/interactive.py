"""Sliders that need no kernel. Every position is worked out when the cell runs.

So they move in the book and in a saved notebook, where a widget would have lost its model.
"""

import html
import json
from collections.abc import Callable, Mapping, Sequence
from itertools import product

import pandas as pd

from .display import PLAIN, show_html

BAR_COLOURS = ("#9aa3ad", "#d62728")
REDRAW = """
const at = [...this.querySelectorAll('input')].map(input => input.value);
this.querySelectorAll('output').forEach((label, i) => label.textContent = at[i]);
const [caption, ...heights] = JSON.parse(this.dataset.frames)[at.join()];
this.querySelector('p').textContent = caption;
this.querySelectorAll('i').forEach((bar, i) => bar.style.width = heights[i] + '%');
"""


def sliders(
    draw: Callable[..., tuple[str, pd.DataFrame]],
    ranges: Mapping[str, range],
    start: Sequence[int],
) -> None:
    """Show bars that follow some sliders.

    Parameters
    ----------
    draw : callable
        It takes a value for each slider. It returns a caption and a table of shares from 0 to 1,
        with a row for each group of bars and one or two columns.
    ranges : {label: range}
        The sliders.
    start : list of int
        Where they stand at first.
    """
    frames = {}
    for values in product(*ranges.values()):
        caption, table = draw(*values)
        frames[",".join(map(str, values))] = [caption, *_widths(table)]
    controls = "".join(
        f'<label style="display:block"><input type="range" min="{span[0]}" max="{span[-1]}" '
        f'step="{span.step}" value="{value}"> <output>{value}</output> {html.escape(label)}</label>'
        for (label, span), value in zip(ranges.items(), start, strict=True)
    )
    caption, table = draw(*start)
    data = html.escape(json.dumps(frames, separators=(",", ":")))
    show_html(
        caption,
        f'<div class="sliders {PLAIN}" style="max-width:32em" data-frames="{data}" '
        f'oninput="{REDRAW}">{controls}<p>{html.escape(caption)}</p>{_bars(table)}</div>',
    )


def _widths(table: pd.DataFrame) -> list[float]:
    return (100 * table.to_numpy(float)).clip(0, 100).round(1).ravel().tolist()


def _bars(table: pd.DataFrame) -> str:
    colours = dict(zip(table.columns, BAR_COLOURS, strict=False))
    parts = [f'<b style="color:{c}">■</b> {html.escape(str(name))} ' for name, c in colours.items()]
    widths = iter(_widths(table))
    for label in table.index:
        parts.append(f"<div>{html.escape(str(label))}</div>")
        for colour in colours.values():
            style = f"display:block;height:9px;background:{colour};width:{next(widths)}%"
            parts.append(f'<i style="{style}"></i>')
    return "".join(parts)
