"""The console's answers with no set-up: from counts, for a plan, and the page that shows either."""

from collections.abc import Mapping
from functools import partial

from likelier.analysis.records import Record
from likelier.api.analysis import compare
from likelier.api.planning import plan
from likelier.errors import InputError
from likelier.live import questions
from likelier.live.forms import Values, as_percent, controls, whole_number
from likelier.live.questions import Reply
from likelier.live.wording import in_words, reworded
from likelier.report import page_of
from likelier.report.cover import cover_of
from likelier.report.document import templates, to_document
from likelier.report.sections import sections_of


def of_counts(values: Values, is_download: bool) -> Reply:
    """The verdict on rows of a name, visitors and conversions."""
    words, counts = controls(questions.OF_COUNTS) | questions.SPLIT_WORDS, {}
    try:
        for row in range(questions.rows_of(values)):
            name, trials, successes = (values.get(f"{x}{row}", "").strip() for x in questions.ROW)
            if not (trials or successes):
                continue
            if not name or name in counts:
                raise InputError("Give each variant a name of its own.")
            counts[name] = (
                whole_number(successes, f"Conversions of {name}"),
                whole_number(trials, f"Visitors of {name}"),
            )
        impact = values.get("impact", "").strip()
        result = compare(
            counts,
            lower_is_better=values.get("better") == "lower",
            split=questions.split_of(values),
            impact=whole_number(impact, "Future visitors") if impact else None,
        )
    except InputError as error:
        message = str(error).replace("successes", "conversions").replace("trials", "visitors")
        return Reply(error=reworded(message, words))
    return shown(result, words, is_download)


def of_plan(values: Values, is_download: bool) -> Reply:
    """How long a test will take."""
    words = controls(questions.OF_PLAN) | {"--lower-is-better": "“Direction: Lower is better”"}
    try:
        planned = plan(
            as_percent(values.get("baseline", "")),
            as_percent(values.get("lift", "")),
            whole_number(values.get("daily_units", ""), "Visitors a day"),
            variants=whole_number(values.get("variants", ""), "Variants"),
            lower_is_better=values.get("better") == "lower",
        )
    except InputError as error:
        # The fields are of percentages, so a fraction would be misread.
        message = str(error).replace(" or 0.03", "").replace("0.01 or ", "")
        return Reply(error=reworded(message, words))
    return shown(planned, words, is_download)


def shown(record: Record, words: Mapping[str, str], is_download: bool) -> Reply:
    """A result as a part of a page, or as the whole report."""
    page = page_of(record := in_words(record, partial(reworded, controls=words)))
    sections, method = sections_of(record, page)
    if is_download:
        return Reply(to_document(record, page, sections, method, None))
    parts = templates().get_template("body.html")
    html = parts.render(page=page, sections=sections, method=method)
    cover = cover_of(record, page)
    question = next((x.message for x in page.checks if x.level == "error"), "")
    cautions = [x for x in page.checks if x.level == "warning" or x.code == "control_assumed"]
    return Reply(html, cover, question=question, cautions=cautions)
