"""Filling a template. Whatever goes in comes out as text, never as markup or script."""

import base64
import hashlib
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from headstart.base.errors import counted
from headstart.base.record import REPORT_FILE, RunRecord
from headstart.base.storage import write_atomically
from headstart.base.text import printable
from headstart.display.document import Cell, Number, Table, unrounded
from headstart.display.page.charts import Chart
from headstart.display.progress import Messages

if TYPE_CHECKING:
    from jinja2 import Environment

_SCRIPTS = ("vendor/d3.min.js", "vendor/plot.umd.min.js", "assets/charts.js", "assets/page.js")
_PACKAGE = "headstart.display.page"
_RIGHT_TO_LEFT = r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]"
#: One name: it ends at the punctuation with which a sentence lists names.
_NAME_RIGHT_TO_LEFT = (
    rf"({_RIGHT_TO_LEFT}(?:[\p{{M}}\p{{N}}\p{{Cf}} _/-]*{_RIGHT_TO_LEFT})*[\p{{M}}\p{{N}}_]*)"
)


@dataclass(frozen=True)
class Figure:
    """One of the numbers under the verdict."""

    value: str
    name: str
    note: str = ""


def render(package: str, template: str, record: RunRecord, **content: object) -> str:
    """`package` holds the template, which may extend and import those of the frame."""
    from markupsafe import Markup

    def asset(name: str) -> Markup:
        return Markup(files(_PACKAGE).joinpath(name).read_text(encoding="utf-8"))

    scripts = list(map(asset, _SCRIPTS))
    return (
        _environment(package)
        .get_template(template)
        .render(
            record=record,
            settings=Table("Settings", ["setting", "value"], _flattened(record.settings)),
            style=asset("assets/page.css"),
            licences=asset("vendor/LICENSES.txt"),
            scripts=scripts,
            script_hashes=" ".join(map(_hash, scripts)),
            **content,
        )
    )


@cache
def _environment(package: str) -> "Environment":
    """It keeps its templates, which take longer to compile than to fill."""
    import regex
    from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
    from markupsafe import Markup

    def shown(value: object) -> object:
        return value if isinstance(value, Markup) else _printable(value)

    def sentence(text: str) -> Markup:
        """Unless each is isolated, right-to-left names take the numbers between them along."""
        parts = enumerate(regex.split(_NAME_RIGHT_TO_LEFT, printable(text)))
        return Markup().join(Markup("<bdi>{}</bdi>").format(p) if n % 2 else p for n, p in parts)

    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(_PACKAGE)]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"chart_data": _chart_data, "unrounded": unrounded, "counted": counted}
    environment.filters["sentence"] = sentence
    return environment


def _printable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _printable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_printable, value))
    if isinstance(value, float):
        return round(value, 5)
    return printable(value) if isinstance(value, str | Number) else value


def _chart_data(chart: Chart) -> Any:
    return {"kind": type(chart).__name__, **_printable(asdict(chart))}


def _flattened(settings: dict[str, Any], prefix: str = "") -> list[list[Cell]]:
    rows: list[list[Cell]] = []
    for key, value in settings.items():
        name = prefix + key.replace("_", " ")
        if isinstance(value, dict):
            rows += _flattened(value, f"{name}, ")
        elif value is not None:
            rows.append([name, str(value)])
    return rows


def _hash(script: str) -> str:
    """As a Content Security Policy names an inline script."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def try_report(out: Path, page: Callable[[], str], messages: Messages) -> bool:
    """For a run that has just finished, whose result no fault in its report may cost."""
    try:
        write_atomically(out / REPORT_FILE, page())
    except Exception as error:
        messages.warn(f"Wrote no report ({error!r}). `headstart report` tries again.")
        return False
    return True
