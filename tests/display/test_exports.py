import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from headstart.base.text import inert, restored
from headstart.display.document import Number, Table, as_html
from headstart.display.exports import FORMATS


def drawn(format_name, name):
    return FORMATS[format_name]([Table("", ["name", "gain"], [[name, Number(-0.25)]])])


@given(st.text("'=+-@＝ a"))
def test_an_inert_name_reads_back(name):
    harmless = not any(letter.isalpha() or letter in "=＝" for letter in name)
    assert harmless or not inert(name).lstrip().startswith(tuple("=+-@＝"))
    assert restored(inert(name)) == name


def test_csv_guards_names_but_not_numbers():
    assert list(csv.reader(io.StringIO(drawn("csv", "=A1,\r=A2"))))[1] == [r"'=A1,\r=A2", "-0.25"]


@pytest.mark.parametrize("format_name", FORMATS)
def test_no_control_character_gets_through(format_name):
    assert not set("\x1b\u202e\r") & set(drawn(format_name, "\x1b[2J\u202egnp\rb"))


@pytest.mark.parametrize(
    ("format_name", "name", "expected"),
    [
        ("text", "[red]a[/red] :smile:", "[red]a[/red] :smile:"),
        ("latex", r"\input{a}_b & 5%", r"\textbackslash{}input\{a\}\_b \& 5\% & "),
        ("latex", "[1] a--b", "{[}1] a-{}-b"),
        ("markdown", "[a](b)|<i>", r"| \[a\](b)\|\<i\> |"),
    ],
)
def test_markup_stays_text(format_name, name, expected):
    assert expected in drawn(format_name, name)


def test_a_notebook_shows_markup_as_text():
    assert as_html(["<b>"]) == "<p>&lt;b&gt;</p>"
