"""Finding dead links in pages, in Markdown and in notebooks."""

from functools import cache
from urllib.parse import unquote

import nbformat
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from pybtex.database import parse_file

MARKDOWN = MarkdownIt("commonmark").enable("table")


@cache
def parsed(path):
    text = path.read_text("utf-8")
    if path.suffix == ".ipynb":
        text = "\n\n".join(map(_visible, nbformat.reads(text, 4).cells))
    return BeautifulSoup(text if path.suffix == ".html" else MARKDOWN.render(text), "html.parser")


def dead_links(files):
    """List the links to a file, or to a heading, that is not there."""
    dead = set()
    for file in files:
        for link in {tag["href"] for tag in parsed(file).select("a[href]")}:
            name, _, anchor = unquote(link).partition("#")
            target = (file.parent / name).resolve() if name else file
            is_there = target.exists() and (not anchor or anchor in _anchors(target))
            if "://" not in link and not is_there:
                dead.add(f"{file.name}: {link}")
    return sorted(dead)


def _visible(cell):
    if cell.cell_type == "markdown":
        return cell.source
    return "\n\n".join(output.get("data", {}).get("text/html", "") for output in cell.outputs)


@cache
def _anchors(path):
    if path.suffix == ".bib":
        return set(parse_file(path).entries)
    if path.suffix == ".html":
        return {tag["id"] for tag in parsed(path).select("[id]")}
    return {heading.text.replace(" ", "-") for heading in parsed(path).find_all(["h2", "h3"])}
