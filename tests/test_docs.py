"""The manual's links lead somewhere, and its commands and snippets still fit the product."""

import ast
import re
import shlex
from importlib import import_module
from pathlib import Path

import pytest
import typer

from reelqa.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(*languages):
    found = (block for page in PAGES for block in FENCE.findall(page.read_text("utf-8")))
    return [text for language, text in found if language in languages]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", FENCE.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_commands_use_flags_and_examples_that_exist():
    text = "".join(blocks("", "sh", "console")).replace("\\\n", " ")
    lines = re.findall(r"^(?:\$ )?reelqa (.+)", text, re.MULTILINE)
    assert len(lines) > 30
    for line in lines:
        command, words = typer.main.get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        flags = {flag for parameter in command.params for flag in parameter.opts}
        assert set(re.findall(r"(?<!\S)\[?(--?[a-z][\w-]*)", " ".join(words))) <= flags, line
        for example in re.findall(r"examples/[\w.-]+", line):
            assert (ROOT / example).exists(), line


def test_snippets_import_names_that_exist():
    nodes = [node for text in blocks("python") for node in ast.walk(ast.parse(text))]
    imports = [
        node for node in nodes if isinstance(node, ast.ImportFrom) and node.module.startswith("reelqa")
    ]
    assert len(imports) > 5
    for node in imports:
        for alias in node.names:
            assert hasattr(import_module(node.module), alias.name), f"{node.module}.{alias.name}"
