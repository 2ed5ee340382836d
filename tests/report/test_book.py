"""One whole book on a user's file: what it holds, and how it looks in a browser."""

import re
import sys
from contextlib import chdir

import pytest
from helpers import NASTY, WORKBOOK, random_frame
from internals import find_chapters
from links import dead_links, parsed

from bsim.cli import main

FILE = "<b>$1 & $2 'é'.csv"
DOMAIN = "example.org"
PHONE = {"width": 390, "height": 800}
# What reaches past the screen's edge, or is scrolled or clipped inside its own box.
CUT_OFF = """() => [...document.querySelectorAll(
    'article :is(img, table, .verdict, .finding, .sliders, .equation, .table-wrapper)'
)].filter(element => element.checkVisibility() && (
    element.getBoundingClientRect().right > innerWidth + 1
    || (element.clientWidth && element.scrollWidth > element.clientWidth + 1)
)).map(element => element.textContent.trim().slice(0, 60) || element.tagName)"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    home = tmp_path_factory.mktemp("private")
    frame = random_frame(0, 60, 50, 1500)
    frame["user"] = frame["user"].map(f"reader{{}}@{DOMAIN}".format)
    frame.assign(timestamp=frame.index, title=NASTY).to_csv(home / FILE, index=False)
    (home / "own.py").write_text("import bsim\nnear = bsim.MSD('bounded')")
    arguments = [str(home / FILE), "--folds", "2", "--measure", f"{home}/own.py:near"]
    assert main(["report", *arguments, "--out", str(home / "out")]) == 0
    return home / "out"


@pytest.fixture(scope="module")
def pages(out):
    return {path.stem: path for path in sorted(out.rglob("*.html"))}


def test_it_has_every_chapter_in_its_sidebar_and_no_dead_link(pages):
    sidebar = parsed(pages["index"]).select(".sidebar-tree a")
    linked = {link["href"].rpartition("/")[2].removesuffix(".html") for link in sidebar}
    assert linked >= {chapter.name for chapter in find_chapters()} | {"glossary", "notation", "api"}
    assert dead_links(pages.values()) == []


def test_no_file_holds_a_user_id_or_a_path(out):
    secrets = [DOMAIN, str(out.parent), str(WORKBOOK), sys.prefix]
    files = [path for path in out.rglob("*") if path.is_file()]
    assert any(".work" in path.parts for path in files)
    leaks = [
        (path, text) for path in files for text in secrets if text.encode() in path.read_bytes()
    ]
    assert leaks == []


def test_the_index_opens_with_advice_whose_code_runs(out, pages):
    index = parsed(pages["index"])
    assert f"What to use on {FILE}" in index.select_one("article p").text
    assert "To predict ratings, use" in index.select_one("article p").text
    blocks = index.select(".finding pre")
    assert len(blocks) == 2
    for block in blocks:
        names = {}
        with chdir(out.parent):
            exec(block.text, names)
        assert len(names["model"].recommend(f"reader7@{DOMAIN}", 2)) == 2


def test_users_text_stays_text(pages):
    assert parsed(pages["09_fair"]).find("td", string="near")
    assert parsed(pages["12_your_ratings"]).find("td", string=NASTY)
    assert not [name for name, page in pages.items() if parsed(page).select("article script")]


@pytest.mark.parametrize("chapter", find_chapters(), ids=lambda chapter: chapter.name)
def test_a_chapter_has_its_maths_rendered_a_finding_and_nothing_from_outside(chapter, pages):
    page = parsed(pages[chapter.name])
    prose = [cell.source for cell in chapter.read().cells if cell.cell_type == "markdown"]
    assert len(page.select("math[display=block]")) == "".join(prose).count("$$") // 2
    paragraphs = page.select("article section > p:not(.aside)")
    assert not re.findall(r"\\\w+|\$", " ".join(paragraph.text for paragraph in paragraphs))
    assert page.select(".finding")
    assert not page.select("[src*='//'], link[href*='//']")


def test_the_reference_comes_from_the_docstrings(pages):
    assert parsed(pages["api"]).select_one("[id='bsim.Recommender.update']")


def test_search_works_from_a_file(page, pages):
    page.goto(pages["index"].as_uri())
    page.fill(".sidebar-search", "Dirichlet")
    page.keyboard.press("Enter")
    page.click("#search-results a[href*='02_derivation']")
    assert page.inner_text("h1").startswith("2. Deriving")


def test_on_a_phone_nothing_is_cut_off(page, pages):
    page.set_viewport_size(PHONE)
    cut_off = {}
    for name, path in pages.items():
        page.goto(path.as_uri())
        page.evaluate("document.fonts.ready")
        cut_off[name] = page.evaluate(CUT_OFF)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], name
    assert {name: found for name, found in cut_off.items() if found} == {}

    page.evaluate("document.querySelector('article').innerHTML = '<table width=900><td>x</table>'")
    assert page.evaluate(CUT_OFF) == ["x"]


def test_maths_is_laid_out_in_the_books_own_font(page, pages):
    page.goto(pages["02_derivation"].as_uri())
    fonts = page.evaluate("document.fonts.ready.then(all => [...all].map(font => font.status))")
    assert fonts == ["loaded"]
    above, below = (part.bounding_box() for part in page.locator("mfrac > *").all()[:2])
    assert above["y"] + above["height"] <= below["y"]


def test_the_sliders_move_in_the_book(page, pages):
    page.goto(pages["02_derivation"].as_uri())
    assert page.inner_text(".sliders p") == "BS = 0.760"
    page.locator(".sliders input").first.fill("3")
    assert page.inner_text(".sliders p") == "BS = 0.952"


def test_dark_mode_leaves_the_figures_as_they_are(page, pages):
    page.emulate_media(color_scheme="dark")
    page.goto(pages["07_evidence"].as_uri())
    style = page.locator("article img").first.evaluate("image => ({...getComputedStyle(image)})")
    assert (style["filter"], style["backgroundColor"]) == ("none", "rgb(255, 255, 255)")


def test_print_includes_the_solutions(page, pages):
    page.goto(pages["01_why"].as_uri())
    solution = page.get_by_text("It solves all four problems")
    assert not solution.is_visible()
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    assert solution.is_visible()
