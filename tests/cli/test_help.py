import re

import pytest
import typer.main
from typer.testing import CliRunner

from headstart.cli.main import app


def help_of(*command):
    shown = CliRunner().invoke(app, [*command, "--help"], env={"COLUMNS": "120"})
    assert shown.exit_code == 0
    return re.sub(r"\x1b\[[\d;]*m", "", shown.output)


@pytest.mark.parametrize("command", ["", *typer.main.get_command(app).commands])
def test_no_python_type_shows(command):
    assert re.findall(r"<(?:bool|str|int|float|path|list)", help_of(*command.split())) == []


def test_search_shows_a_newcomers_options_first_and_the_research_ones_last():
    _, _, first, *_, last = help_of("search").split("╭")
    options = [re.findall(r"^│[ *]{1,4}(--[\w-]+)", panel, re.MULTILINE) for panel in (first, last)]
    assert {"--out", "--test", "--text", "--label", "--classes"} <= set(options[0])
    assert len(options[0]) <= 13
    assert "Research" in last
    assert {"--method", "--preset", "--folds"} <= set(options[1])
