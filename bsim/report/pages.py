"""Self-contained HTML: a page for an executed chapter, and the index."""

import re
from copy import deepcopy
from pathlib import Path
from typing import Any

import jinja2
from bs4 import BeautifulSoup
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbconvert import HTMLExporter
from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter

TEMPLATES = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True)


def _mathml(tex: str, options: dict[str, Any]) -> str:
    """MathML needs no script, so it renders offline."""
    tex, *number = re.split(r"\\tag\{(.*?)\}", tex)[:2]
    math = convert(tex.strip(), display="block" if options["display_mode"] else "inline")
    return math + "".join(f'<span class="number">({each})</span>' for each in number)


MARKDOWN = MarkdownIt("commonmark").enable("table").use(dollarmath_plugin, renderer=_mathml)


class _Exporter(HTMLExporter):
    def markdown2html(self, source: str) -> str:
        return MARKDOWN.render(source)


def chapter_page(notebook: NotebookNode, **context: Any) -> str:
    notebook = deepcopy(notebook)
    # The header states the run; these cells would show the defaults, and paths of the machine.
    hidden = {"parameters", "injected-parameters"}
    notebook.cells = [cell for cell in notebook.cells if not hidden & set(cell.metadata.get("tags", []))]
    exporter = _Exporter(template_name="basic", exclude_input_prompt=True, exclude_output_prompt=True)
    exporter.log.setLevel("ERROR")
    body = BeautifulSoup(exporter.from_notebook_node(notebook)[0], "html.parser")
    contents = []
    for number, heading in enumerate(body.find_all("h2"), 1):
        heading["id"] = f"section-{number}"
        contents.append((heading["id"], heading.get_text()))
    for image in body.find_all("img"):
        before = image.find_previous(["h1", "h2"])
        image["alt"] = f"Figure: {before.get_text() if before else ''}"
    code_style = HtmlFormatter(style="friendly").get_style_defs(".highlight")
    return TEMPLATES.get_template("chapter.html").render(
        body=str(body), contents=contents, code_style=code_style, **context
    )


def index_page(**context: Any) -> str:
    return TEMPLATES.get_template("index.html").render(**context)
