"""The HTML report: one file, with no script and nothing to fetch."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from string import Template

from canvasbus.load.report import text
from canvasbus.load.report.charts import ramp_charts, run_charts
from canvasbus.load.result import Ramp, Result


def render(outcome: Result | Ramp) -> str:
    if isinstance(outcome, Result):
        shown, body = outcome, _run(outcome)
    else:
        shown = outcome.shown
        body = [
            _tag("p", text.ramp_finding(outcome)),
            _table(text.RAMP_COLUMNS, map(text.ramp_row, outcome.steps)),
            _figures(ramp_charts(outcome)),
            _tag("h2", f"The step with {shown.load.clients:,} clients"),
            *_run(shown),
        ]
    page = Template(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    verdict = "passed" if outcome.ok else "failed"
    return page.substitute(scenario=escape(shown.scenario), outcome=verdict, body="\n".join(body))


def _run(result: Result) -> list[str]:
    facts = "".join(_tag("dt", name) + _tag("dd", fact) for name, fact in text.facts(result))
    caveat = text.caveat(result)
    return [
        _tag("p", f"{text.headline(result)}, seed {result.seed}, on {', '.join(result.urls)}", "quiet"),
        *(_tag("p", problem, "problem") for problem in text.problems(result)),
        _tag("p", caveat, "caveat") if caveat else "",
        f'<div class="pair">{_table(text.LATENCY_COLUMNS, text.latency_rows(result))}<dl>{facts}</dl></div>',
        _figures(run_charts(result)),
        _tag("p", "A latency is counted from, and drawn at, the moment at which its work was due.", "quiet"),
    ]


def _tag(name: str, content: str, style: str = "") -> str:
    attribute = f' class="{style}"' if style else ""
    return f"<{name}{attribute}>{escape(content)}</{name}>"


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cell: str, values: Sequence[str]) -> str:
        return f"<tr>{''.join(_tag(cell, value) for value in values)}</tr>"

    return f"<table>{line('th', columns)}{''.join(line('td', row) for row in rows)}</table>"


def _figures(charts: Iterable[tuple[str, str]]) -> str:
    figures = "".join(f"<figure>{_tag('figcaption', title)}{svg}</figure>" for title, svg in charts)
    return f'<div class="pair">{figures}</div>'
