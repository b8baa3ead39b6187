"""The result as Markdown, and as HTML for a notebook."""

import re
from html import escape

from likelier.analysis.result import Result
from likelier.report.tables import Cell, metric_tables, printable

# Markup characters, and those by which renderers find links and mentions in plain text.
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~$&#@]|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def to_markdown(result: Result) -> str:
    """The verdict, the checks and the tables, for a ticket or a wiki."""

    def line(cells: list[Cell], joined: str) -> str:
        texts = (joined.format(*cell).strip() if cell.detail else cell.text for cell in cells)
        return f"| {' | '.join(map(_literal, texts))} |"

    blocks = [f"**{result.verdict.status.title()}.** {_literal(result.verdict.summary)}"]
    blocks += [f"> **{check.level.title()}:** {_literal(check.message)}" for check in result.checks]
    for table in metric_tables(result):
        lines = [line(table.header, "{} {}"), "|:--|" + "--:|" * (len(table.header) - 1)]
        lines += [line(row, "{} ({})") for row in table.rows]
        blocks += [f"### {_literal(table.title)}", "\n".join(lines), table.footnote]
    return "\n\n".join(blocks)


def to_html(result: Result) -> str:
    """The same, as a fragment that takes the notebook's own styles."""

    def paragraph(label: str, text: str) -> str:
        return f"<p><strong>{label.title()}.</strong> {escape(printable(text))}</p>"

    def line(cells: list[Cell], tag: str) -> str:
        inner = (
            f"{escape(cell.text)}<br><small>{escape(cell.detail)}&nbsp;</small>" for cell in cells
        )
        return f"<tr>{''.join(f'<{tag}>{text}</{tag}>' for text in inner)}</tr>"

    blocks = [paragraph(result.verdict.status, result.verdict.summary)]
    blocks += [paragraph(check.level, check.message) for check in result.checks]
    for table in metric_tables(result):
        body = "".join(line(row, "td") for row in table.rows)
        blocks.append(
            f"<table><caption>{escape(table.title)}</caption>"
            f"<thead>{line(table.header, 'th')}</thead>"
            f"<tbody>{body}</tbody></table><p><small>{escape(table.footnote)}</small></p>"
        )
    # The classes keep Jupyter from reading a name between dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'


def _literal(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))
