"""Every link between the pages leads to a file that exists, and to a heading that it has."""

import re

import pytest

from tests.install.user import PAGES, SOURCE


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text())


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", [*PAGES, SOURCE / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_links(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(page, link)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_source_paths(page):
    """A path in backquotes that starts with one of the source folders must exist."""
    paths = re.findall(r"`((?:client|daemon|kernels|protocol|tests)/[\w./]+)`", prose(page))
    assert [path for path in paths if not (SOURCE / path).exists()] == []
