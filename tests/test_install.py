"""What a user gets from a built wheel, away from the checkout and with no extras."""

import ast
import json
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.conftest import ROOT
from tests.scripted_server import ScriptedServer

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = {name: lines for name, lines in PROJECT["optional-dependencies"].items() if name != "dev"}
EXTRA_LINES = [line for lines in EXTRAS.values() for line in lines]

# An entry of None in sys.modules makes that import fail.
WITHOUT = """
import sys
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split(",")))
from reelqa import cli
assert cli.__file__.startswith(sys.path[1]), cli.__file__
cli.main()
"""


def is_named(distribution, lines):
    """By one of these requirements, itself or as a part that it pins, such as pydantic-core."""
    return f"{distribution}-".startswith(tuple(f"{canonicalize_name(Requirement(x).name)}-" for x in lines))


@pytest.fixture(scope="module")
def providers():
    """The distributions that provide each top-level module."""
    return {module: set(map(canonicalize_name, found)) for module, found in packages_distributions().items()}


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


@pytest.fixture
def reelqa(unpacked, providers, tmp_path):
    absent = ",".join(
        name for name, found in providers.items() if all(is_named(one, EXTRA_LINES) for one in found)
    )

    def run(*arguments):
        command = [sys.executable, "-c", WITHOUT, absent, *map(str, arguments)]
        environment = os.environ | {"PYTHONPATH": str(unpacked)}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
        )

    return run


def test_the_wheel_holds_the_whole_package_and_nothing_else(unpacked):
    def files(root):
        found = (path for path in (root / "reelqa").rglob("*") if path.is_file())
        return {path.relative_to(root) for path in found if "__pycache__" not in path.parts}

    assert files(unpacked) == files(ROOT)
    assert {path.suffix for path in files(unpacked)} >= {".toml", ".html", ".js", ".css", ".typed"}
    assert {path.name for path in unpacked.iterdir()} == {"reelqa", f"reelqa-{PROJECT['version']}.dist-info"}


def test_the_wheel_answers_without_extras(reelqa, colours):
    with ScriptedServer(lambda request: "B" if "Question" in request.text else "A wall.") as server:
        model = ("--model", "openai:any", "--base-url", server.url, "--agent", "jcef")
        done = reelqa(
            "ask", colours, "Which?", "-o", "one", "-o", "two", *model, "--json", "--report", "a.html"
        )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["answer"] == "two"


@pytest.mark.parametrize(
    ("extra", "arguments"),
    [
        ("web", ["serve"]),
        ("mcp", ["mcp"]),
        ("viper", ["ask", "Who?", "--agent", "viper"]),
        ("dask", ["index", "--scheduler", "tcp://127.0.0.1:1"]),
    ],
)
def test_a_missing_extra_names_its_install_command(reelqa, colours, extra, arguments):
    done = reelqa(arguments[0], colours, *arguments[1:])
    assert done.returncode == 2 and "Traceback" not in done.stderr
    named = re.findall(r'"([^"]+)"', done.stderr.partition("Run: pip install ")[2])
    assert set(map(Requirement, named)) == set(map(Requirement, EXTRAS[extra]))


def test_every_import_is_a_declared_dependency(providers):
    imported = set()
    for path in (ROOT / "reelqa").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    declared = [*PROJECT["dependencies"], *EXTRA_LINES]
    outside = imported - sys.stdlib_module_names - {"reelqa"}
    assert [
        module for module in outside if not any(is_named(one, declared) for one in providers[module])
    ] == []


def test_the_tested_version_of_each_dependency_is_recorded_and_within_its_bounds():
    lines = (ROOT / "constraints.txt").read_text().splitlines()[1:]
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+", line) for line in lines)  # no URL, path or local build
    tested = {canonicalize_name(name): version for name, version in (line.split("==") for line in lines)}
    for wanted in map(Requirement, [*PROJECT["dependencies"], *EXTRA_LINES]):
        assert tested.get(canonicalize_name(wanted.name), "0") in wanted.specifier, (
            f"{wanted}: make constraints"
        )
