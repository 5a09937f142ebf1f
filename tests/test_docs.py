import re
import runpy

import pytest
from docs_support import PAGES, PROJECT, examples, opening

WITHOUT_A_PICTURE = {"api.md", "benchmarks.md", "large-data.md", "limits.md"}


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run_and_print_what_their_comments_say(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples(page):
        exec(compile(example, page.name, "exec", dont_inherit=True), names)
        printed = capsys.readouterr().out.splitlines()
        for promised in re.findall(r"^print\(.*\)  # (.*)", example, re.MULTILINE):
            assert promised in printed
    assert "wb" in names


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.name not in WITHOUT_A_PICTURE], ids=lambda p: p.name
)
def test_a_page_starts_with_a_small_picture_and_a_few_lines(page):
    assert opening(page), "put a picture and then an example before the first section"
    picture, code = opening(page)
    assert picture.stat().st_size < 75_000
    assert len(list(filter(None, code.splitlines()))) <= 15


def test_each_picture_opens_one_page():
    shown = sorted(opening(page)[0] for page in filter(opening, PAGES))
    assert shown == sorted((PROJECT / "docs" / "images").iterdir())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_pages_that_the_package_names_exist():
    sources = [file.read_text("utf-8") for file in (PROJECT / "workbench").rglob("*.py")]
    named = {path for source in sources for path in re.findall(r"docs/[\w/-]+\.md", source)}
    assert named
    assert [path for path in named if not (PROJECT / path).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    paths = [page.relative_to(PROJECT).as_posix() for page in PAGES[1:]]
    assert [path for path in paths if path not in readme] == []


def test_the_api_reference_is_current():
    builder = runpy.run_path(str(PROJECT / "docs" / "build_api.py"))
    assert builder["PAGE"].read_text("utf-8") == builder["page"](), "run docs/build_api.py"
