"""A page as Markdown, and as HTML for a notebook."""

import re
from html import escape

from likelier.report.page import Cell, Page, printable

# Markup characters, and those by which renderers find links and mentions in plain text.
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~$&#@]|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def to_markdown(page: Page) -> str:
    """The verdict, the checks and the tables, for a ticket or a wiki."""

    def line(cells: list[Cell], joined: str) -> str:
        texts = (joined.format(*cell[:2]).strip() if cell.detail else cell.text for cell in cells)
        return f"| {' | '.join(map(_literal, texts))} |"

    blocks = [f"**{page.status.title()}.** {_literal(page.lead)}"]
    blocks += [f"> **{check.level.title()}:** {_literal(check.message)}" for check in page.checks]
    for table in page.tables:
        rule = "|" + ":--|" * table.labels + "--:|" * (len(table.header) - table.labels)
        lines = [line(table.header, "{} {}"), rule, *(line(row, "{} ({})") for row in table.rows)]
        blocks += [f"### {_literal(table.title)}", "\n".join(lines)]
    return "\n\n".join([*blocks, _literal(page.footnote)]).rstrip()


def to_html(page: Page) -> str:
    """The same, as a fragment that takes the notebook's own styles."""

    def paragraph(label: str, text: str) -> str:
        return f"<p><strong>{label.title()}.</strong> {escape(printable(text))}</p>"

    def line(cells: list[Cell], tag: str) -> str:
        inner = (f"{escape(x.text)}<br><small>{escape(x.detail)}&nbsp;</small>" for x in cells)
        return f"<tr>{''.join(f'<{tag}>{text}</{tag}>' for text in inner)}</tr>"

    blocks = [paragraph(page.status, page.lead)]
    blocks += [paragraph(check.level, check.message) for check in page.checks]
    for table in page.tables:
        body = "".join(line(row, "td") for row in table.rows)
        blocks.append(
            f"<table><caption>{escape(table.title)}</caption>"
            f"<thead>{line(table.header, 'th')}</thead><tbody>{body}</tbody></table>"
        )
    blocks.append(f"<p><small>{escape(page.footnote)}</small></p>")
    # The classes keep Jupyter from reading a name between dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'


def _literal(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))
