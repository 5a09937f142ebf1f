"""The pages of the manual, for their tests and for the script that draws their pictures."""

import re
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def examples(page):
    return EXAMPLE.findall(page.read_text("utf-8"))


def opening(page):
    """The picture and the example under it, before the first section; None if either is lacking."""
    top = page.read_text("utf-8").partition("\n## ")[0]
    picture = re.search(r"^!\[[^]]+\]\((.+\.png)\)", top, re.MULTILINE)
    code = picture and EXAMPLE.search(top, picture.end())
    return code and ((page.parent / picture[1]).resolve(), code[1])
