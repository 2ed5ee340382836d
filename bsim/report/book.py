"""Building the book: its sources are written to a scratch folder, and Sphinx does the rest."""

import html
import io
import json
import re
import shutil
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import jinja2
import nbformat
from docutils.nodes import make_id

from .. import storage
from ..core.checks import ChapterError, printable
from ..core.paths import STORED_RESULTS, WORKBOOK
from .chapters import PARTS
from .folder import Page

THEME = Path(__file__).with_name("theme")
FOLDED = {"parameters": "Parameters", "injected-parameters": "Parameters of this run"}
ONLY_IMPORTS = re.compile(r"((import .*|from .*|    \w+,|\))?\n)+")

# The workbook's Markdown files that are in the book, and their names there.
MANUAL = ["using", "serving", "reading", "method", "performance", "reference", "maintaining"]
DOCUMENTS = {"notebooks/README.md": "contents"}
DOCUMENTS |= {f"docs/{name}.md": f"docs/{name}" for name in ["glossary", "notation", *MANUAL]}
DOCUMENTS |= {"data/README.md": "docs/data"}

TARGET = r"(?!\w+:)[^\s()\"]*(?:\.(?:ipynb|md|csv)|#)[^\s()\"]*"
MARKDOWN_LINK = re.compile(rf"\[(?P<text>[^\[\]]+)\]\((?P<target>{TARGET})\)")
# In JupyterLab a citation is a link to the BibTeX file. In the book it leads to the references.
CITATION = re.compile(r"\[[^\[\]]+\]\([./a-z]*references\.bib#(\w+)\)")
HTML_LINK = re.compile(rf'<a href="(?P<target>{TARGET})">(?P<text>.*?)</a>')


class Links:
    """Rewrites links. One whose target is not in this book becomes plain text."""

    def __init__(self, pages: Sequence[Page]) -> None:
        self._pages = pages
        self.stored_tables: set[str] = set()  # those that were linked to

    def in_markdown(self, text: str, source: str, page: str) -> str:
        """Rewrite the text of the workbook's file `source`, which becomes the book's `page`."""
        text = CITATION.sub(r"{cite:t}`\1`", text)
        return MARKDOWN_LINK.sub(self._rewriter("[{text}]({href})", source, page), text)

    def in_html(self, text: str, source: str, page: str) -> str:
        """Do the same for a cell's output."""
        return HTML_LINK.sub(self._rewriter('<a href="{href}">{text}</a>', source, page), text)

    def to_chapter(self, name: str, folder: str = "") -> str | None:
        """Return a chapter's page: the one in this folder, if it has one."""
        links = [page.link for page in self._pages if page.name == name]
        return min(links, key=lambda link: link != f"{folder}/{name}.html", default=None)

    def _rewriter(self, form: str, source: str, page: str) -> Callable[[re.Match[str]], str]:
        folder = page.rpartition("/")[0]

        def rewrite(link: re.Match[str]) -> str:
            path, _, heading = unquote(link["target"]).partition("#")
            href = self._page_of(path, source, folder) if path else ""
            if href is None:
                return link["text"]
            if href and folder:
                href = f"../{href}"
            anchor = f"#{make_id(heading.replace('&#x27;', ' '))}" if heading else ""
            return form.format(text=link["text"], href=href + anchor)

        return rewrite

    def _page_of(self, path: str, source: str, folder: str) -> str | None:
        if path.endswith(".ipynb"):
            return self.to_chapter(PurePosixPath(path).stem, folder)
        file = (WORKBOOK / source).parent.joinpath(path).resolve()
        if file.is_file() and file.is_relative_to(STORED_RESULTS):
            table = file.relative_to(STORED_RESULTS).as_posix()
            self.stored_tables.add(table)
            return f"stored/{table}"
        names = {WORKBOOK / known: f"{name}.html" for known, name in DOCUMENTS.items()}
        return names.get(file)


def build_book(pages: Sequence[Page], missing: Sequence[str], out: Path, scratch: Path) -> Path:
    """Build the pages for the report folder `out`, and return the folder that holds them."""
    source = scratch / "source"
    built = scratch / "html"
    pages = sorted(pages, key=lambda page: page.name)
    links = Links(pages)
    for page in pages:
        if page.notebook.exists():
            _write(source / page.link.replace(".html", ".ipynb"), _for_sphinx(page, links))
    for file, name in DOCUMENTS.items():
        text = (WORKBOOK / file).read_text("utf-8")
        _write(source / f"{name}.md", links.in_markdown(text, file, name))
    _write(source / "index.md", _index(pages, links, missing, out))
    shutil.copy(THEME / "api.rst", source / "docs")
    shutil.copy(THEME / "bibliography.md", source / "docs")
    shutil.copy(WORKBOOK / "docs" / "references.bib", source)
    shutil.copy(THEME / "conf.py", source)
    shutil.copy(STORED_RESULTS.with_name("figures") / "overview.png", source)

    _run_sphinx(source, built, scratch / "doctrees")
    for table in links.stored_tables:
        _write(built / "stored" / table, (STORED_RESULTS / table).read_text("utf-8"))
    return built


def _for_sphinx(page: Page, links: Links) -> str:
    notebook = nbformat.read(page.notebook, 4)
    place = f"notebooks/{page.name}.ipynb", page.link
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = links.in_markdown(cell.source, *place)
        for output in cell.get("outputs", []):
            if "text/html" in output.get("data", {}):
                output.data["text/html"] = links.in_html(output.data["text/html"], *place)
        label = _label_of_fold(cell)
        if label:
            cell.metadata.tags = ["hide-input"]
            cell.metadata["mystnb"] = {"code_prompt_show": label}
        cell.metadata.setdefault("mystnb", {})["image"] = {"alt": f"A figure of {page.title}"}

    if not notebook.cells[0].source.startswith("# ") or notebook.cells[0].cell_type != "markdown":
        notebook.cells.insert(0, nbformat.v4.new_markdown_cell(f"# {page.title}"))
    if page.data:
        about = _template("run.html").render(page=page)
        notebook.cells.insert(1, nbformat.v4.new_markdown_cell(about))
    return nbformat.writes(notebook)


def _label_of_fold(cell: nbformat.NotebookNode) -> str | None:
    """Fold parameters and imports, and name any other fold by its opening comment."""
    if cell.cell_type != "code":
        return None
    for tag in FOLDED.keys() & cell.metadata.tags:
        return FOLDED[tag]
    if ONLY_IMPORTS.fullmatch(cell.source + "\n"):
        return "Imports"
    comment = re.match(r"# ([^.:\n]+)", cell.source)
    return comment[1] if comment and "hide-input" in cell.metadata.tags else None


def _index(pages: Sequence[Page], links: Links, missing: Sequence[str], out: Path) -> str:
    in_book = [page for page in pages if page.notebook.exists()]
    data = {page.data.folder: page.data for page in pages if page.data}
    parts: dict[str, list[Page]] = {}
    for page in in_book:
        number = int(page.name[:2])
        heading = next((title for title, numbers in PARTS.values() if number in numbers), "Start")
        if page.data and len(data) > 1:
            heading = f"{heading}: {page.data.name}"
        parts.setdefault(heading, []).append(page)
    earlier = {page.link: page.title for page in pages if page not in in_book}
    return _template("index.md").render(
        pages=in_book,
        parts=parts,
        data=list(data.values()),
        missing=missing,
        earlier=earlier | storage.pages_of_first_release(out),
        manual=MANUAL,
        chapter=links.to_chapter,
        first_page=_first_page,
        summary=lambda page: links.in_markdown(page.summary, "notebooks/index", "index"),
    )


def _first_page(page: Page) -> list[str]:
    """Return the cells that a chapter tags for the index of a report on one's own data."""
    blocks = []
    for cell in nbformat.read(page.notebook, 4).cells:
        if "first-page" not in cell.metadata.tags:
            continue
        if cell.cell_type == "markdown":
            blocks.append(re.sub(r"(?m)^#(?=#)", "", cell.source))  # there, a section of its own
        for shown in (output.get("data", {}) for output in cell.get("outputs", [])):
            markup = shown.get("text/html", "").replace("\n", "&#10;")
            if "image/png" in shown:
                picture = "data:image/png;base64," + "".join(shown["image/png"].split())
                markup = f'<img alt="A chart of the figures above" src="{picture}">'
            blocks.append(f'<div class="cell"><div class="cell_output">{markup}</div></div>')
    return blocks


def _template(name: str) -> jinja2.Template:
    loader = jinja2.FileSystemLoader(THEME)
    environment = jinja2.Environment(loader=loader, trim_blocks=True, lstrip_blocks=True)
    # On one line of HTML, users' text is safe from Markdown.
    environment.filters["text"] = lambda text: html.escape(printable(text)).replace("\n", "&#10;")
    environment.filters["quoted"] = lambda text: json.dumps(printable(text), ensure_ascii=False)
    return environment.get_template(name)


def _run_sphinx(source: Path, built: Path, doctrees: Path) -> None:
    from sphinx.application import Sphinx  # slow to import, and the chapters need not wait for it
    from sphinx.errors import SphinxError
    from sphinx.util.docutils import docutils_namespace, patch_docutils

    with patch_docutils(str(source)), docutils_namespace(), warnings.catch_warnings():
        for kind in DeprecationWarning, PendingDeprecationWarning:  # nothing that a user can mend
            warnings.simplefilter("ignore", kind)
        try:
            Sphinx(
                source, source, built, doctrees, "html", status=None, warning=io.StringIO()
            ).build()
        except SphinxError as error:
            raise ChapterError(f"The book could not be built: {error}") from None


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
