"""One whole book on a user's file: what it holds, and how it looks in a browser."""

import re
import shutil
import subprocess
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


def test_the_index_is_about_the_data_and_then_about_the_study(pages):
    article = parsed(pages["index"]).select_one("article")
    assert article.select_one("p").text == FILE
    headings = [heading.contents[0] for heading in article.select("h2")]
    assert headings[:4] == [
        "What was read",
        "How well it can be predicted",
        "Some example lists",
        "What to do next",
    ]
    assert "60 users and 50 items" in article.select_one("#what-was-read").text
    assert article.select_one("#what-was-read img")
    assert NASTY in article.select_one("#some-example-lists table").text


def test_the_index_has_advice_whose_code_runs(out, pages):
    index = parsed(pages["index"])
    assert "To predict ratings, use" in index.text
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


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        ("conformal", "15_uncertainty"),
        ("confidence interval", "09_fair"),
        ("Bayes rule", "02_derivation"),
        ("neighbor", "06_evaluation"),
        ("neighbour", "06_evaluation"),
        ("matrix factorization", "20_factors"),
        ("install", "contents"),
    ],
)
def test_search_finds_an_idea_by_its_usual_name(page, pages, words, wanted):
    page.goto(f"{pages['search'].as_uri()}?q={words}")
    page.locator(f"#search-results a[href*='{wanted}']").first.wait_for(timeout=20_000)


def test_a_citation_leads_to_its_entry_among_the_references(pages):
    (link,) = parsed(pages["09_fair"]).select("a[href*='bibliography'][title*='Holm']")
    assert "Holm (1979)" in link.parent.text
    entry = parsed(pages["bibliography"]).find(id=link["href"].partition("#")[2])
    assert "sequentially rejective" in entry.text


def test_on_a_phone_the_menu_has_subsections_and_closes_after_a_tap(page, pages):
    page.set_viewport_size(PHONE)
    page.goto(pages["11_ledger"].as_uri())
    page.click(".mobile-header .nav-overlay-icon")
    page.click(".sidebar-tree li:has(> a[href='#claim-by-claim']) > label")
    page.click(".sidebar-tree a[href='#cold-users']")
    assert not page.is_checked("#__navigation")
    assert page.url.endswith("#cold-users")


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not installed")
def test_a_printout_has_the_inputs_and_nothing_over_its_text(page, pages, tmp_path):
    page.goto(pages["03_worked_example"].as_uri())
    page.pdf(path=tmp_path / "a.pdf")
    text = subprocess.check_output(["pdftotext", tmp_path / "a.pdf", "-"], text=True)
    assert text.count("\f") > 1
    assert "Skip to content" not in text
    assert "(2,4,4,1)" in "".join(text.split())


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
