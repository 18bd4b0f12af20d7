"""The public names: their examples run, and an editor can offer their keywords."""

import ast
import doctest
import importlib
import inspect
from collections import Counter
from pathlib import Path

import pytest

import optpolicy

CALLED = [name for name in optpolicy.__all__ if name != "InputError"]
SOURCE = Path(optpolicy.__file__).parents[1]
SHOWING = sorted(
    ".".join(path.relative_to(SOURCE).with_suffix("").parts)
    for path in SOURCE.glob("optpolicy/**/*.py")
    if ">>> " in path.read_text(encoding="utf-8")
)


@pytest.mark.parametrize("name", SHOWING)
def test_the_examples_in_docstrings_run_as_shown(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, tried = doctest.testmod(importlib.import_module(name), optionflags=flags)
    assert tried
    assert not failed


@pytest.mark.parametrize("name", CALLED)
def test_each_public_name_has_an_example_and_describes_its_parameters(name):
    function = getattr(optpolicy, name)
    assert ">>> " in function.__doc__
    function = getattr(function, "new", function)
    listed = inspect.getdoc(function).partition("Parameters\n----------\n")[2].splitlines()
    described = {word for line in listed if line[:1].strip() for word in line.split(", ")}
    assert set(inspect.signature(function).parameters) <= described


def test_the_stub_offers_every_name_and_keyword(root):
    """If this fails, run `python .ci/stub.py`."""
    stub = ast.parse((root / "src/optpolicy/__init__.pyi").read_text(encoding="utf-8"))
    offered = {
        node.name: [each.arg for each in node.args.args + node.args.kwonlyargs if each.arg != "cls"]
        for node in ast.walk(stub)
        if isinstance(node, ast.FunctionDef)
    }
    taking = {"infer": optpolicy.infer, "plan": optpolicy.plan, "new": optpolicy.Experiment.new}
    assert offered == {
        name: list(inspect.signature(own).parameters) for name, own in taking.items()
    }
    (names,) = (node.value for node in stub.body if isinstance(node, ast.Assign))
    assert ast.literal_eval(names) == optpolicy.__all__


def test_no_two_classes_share_a_name(root):
    trees = (ast.parse(path.read_text(encoding="utf-8")) for path in root.glob("src/**/*.py"))
    names = Counter(
        node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []
