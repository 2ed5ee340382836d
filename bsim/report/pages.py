"""Self-contained HTML: a page for an executed chapter or a doc, and the index."""

import base64
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
from bs4 import BeautifulSoup
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbconvert import HTMLExporter
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers.python import PythonLexer

from ..errors import printable

FOLDER = Path(__file__).with_name("templates")
TEMPLATES = jinja2.Environment(loader=jinja2.FileSystemLoader(FOLDER), autoescape=True)
TEMPLATES.globals["code_style"] = lambda name: HtmlFormatter(style=name).get_token_style_defs("pre")
TEMPLATES.globals["inline"] = lambda path: base64.b64encode(Path(FOLDER, path).read_bytes()).decode()
TEMPLATES.filters["printable"] = printable


def _mathml(tex: str, options: dict[str, Any]) -> str:
    """MathML needs no script, so it renders offline."""
    tex, *number = re.split(r"\\tag\{(.*?)\}", tex)[:2]
    math = convert(tex.strip(), display="block" if options["display_mode"] else "inline")
    return math + "".join(f'<span class="number">({each})</span>' for each in number)


def _code(code: str, language: str, _: str) -> str:
    return highlight(code, PythonLexer(), HtmlFormatter(nowrap=True)) if language == "python" else ""


MARKDOWN = MarkdownIt("commonmark", {"highlight": _code}).enable("table").use(dollarmath_plugin, renderer=_mathml)


class _Exporter(HTMLExporter):
    def markdown2html(self, source: str) -> str:
        return MARKDOWN.render(source)


_exporter = _Exporter(template_name="basic", exclude_input_prompt=True, exclude_output_prompt=True)
_exporter.log.setLevel("ERROR")


def notebook_html(notebook: NotebookNode) -> str:
    return _exporter.from_notebook_node(notebook)[0]


def page(body: str, resolve: Callable[[str], str | None], **context: Any) -> str:
    """resolve: from a link of the workbook to that in the report, or None if the report lacks its target."""
    soup = BeautifulSoup(body, "html.parser")
    for heading in soup.find_all(["h2", "h3"]):
        heading["id"] = heading.get_text().replace(" ", "-")  # as in JupyterLab, so that one link serves both
    for image in soup.find_all("img"):
        before = image.find_previous(["h1", "h2", "h3"])
        image["alt"] = f"Figure: {before.get_text() if before else ''}"
    for link in soup.find_all("a", href=re.compile(r"^(?!#|\w+:)")):
        path, mark, anchor = str(link["href"]).partition("#")
        if target := resolve(path):
            link["href"] = target + mark + anchor
        else:
            link.unwrap()
    contents = [(heading["id"], heading.get_text()) for heading in soup.find_all("h2")]
    return TEMPLATES.get_template("chapter.html").render(body=str(soup), contents=contents, **context)


def index_page(**context: Any) -> str:
    return TEMPLATES.get_template("index.html").render(**context)
