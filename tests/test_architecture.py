"""The page on the architecture, against the code."""

import ast
import re
from pathlib import Path

import pytest

from headstart.data.kinds import KINDS

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src" / "headstart"
PAGE = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")


def test_its_paths_exist_and_it_names_every_folder():
    paths = set(re.findall(r"`([\w/]+(?:/|\.py))`", PAGE))
    assert [p for p in paths if not (SOURCE / p).exists() and not (ROOT / p).exists()] == []
    assert {f"{file.parent.name}/" for file in SOURCE.glob("*/__init__.py")} <= paths


def test_it_lists_every_stored_format_with_its_version():
    code = "".join(path.read_text(encoding="utf-8") for path in SOURCE.rglob("*.py"))
    defined = re.findall(r'Format\("([^"]+)", (\d+)', code)
    assert sorted(re.findall(r"\| `(headstart [^`]+)` \| (\d+) \|", PAGE)) == sorted(defined) != []


def questions_about_a_kind(code):
    """The lines on which a kind's class or name is compared, matched, or made a key."""
    classes, lines = {kind.__name__ for kind in KINDS.values()}, set()
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.Compare() | ast.MatchValue() | ast.MatchClass() | ast.Set():
                parts = [node]
            case ast.Call(func=ast.Name(id="isinstance" | "issubclass")):
                parts = node.args
            case ast.Dict():
                parts = filter(None, node.keys)
            case ast.Assign(value=ast.Tuple(elts=items)):
                parts = [item for item in items if not isinstance(item, ast.Constant)]
            case _:
                parts = []
        for inner in (inner for part in parts for inner in ast.walk(part)):
            name = getattr(inner, "id", None) or getattr(inner, "attr", None)
            if name in classes or (isinstance(inner, ast.Constant) and inner.value in KINDS):
                lines.add(inner.lineno)
    return sorted(lines)


@pytest.mark.parametrize(
    "code",
    [
        "kind == Tagging.name",
        "kind.name in ('qa', None)",
        "isinstance(kind, kinds.Regression)",
        "{'multilabel': 1}",
        "BY_WORD = (Tagging, Answering)",
        "match kind:\n case Regression(): pass",
    ],
)
def test_a_question_about_a_kind_is_seen(code):
    assert questions_about_a_kind(code)


def test_only_the_kinds_and_their_two_tables_ask_which_kind_they_have():
    asking = {
        path.relative_to(SOURCE).as_posix()
        for path in SOURCE.rglob("*.py")
        if path.parent != SOURCE / "data" / "kinds"
        and questions_about_a_kind(path.read_text(encoding="utf-8"))
    }
    assert asking == {"models/training/objectives.py", "serving/kinds.py"}
