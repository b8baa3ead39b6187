"""What a result says about personalising."""

from dataclasses import replace

from likelier.analysis.display import signed_amounts
from likelier.analysis.result import Check, Personalising, Result, Verdict
from likelier.errors import listed


def with_personalising(result: Result, personalising: Personalising) -> Result:
    """The result with the gain. Where that is clear, no one variant is the verdict's choice."""
    metric = result.metrics[0]
    result = replace(result, personalising=personalising)
    finding = _finding(personalising, metric.kind == "rate")
    if personalising.interval[0] <= 0:
        return replace(result, checks=[*result.checks, Check("personalising", "note", finding)])
    # The overall comparison leans on the segments where variants are close, and so still meet.
    caution = Check(
        "segments_differ",
        "warning",
        "The best variant differs between segments, so go by each segment's figures. The overall "
        "ones count most the segments in which the variants shared the traffic, and prove nothing.",
    )
    summary = f"Keep choosing by segment. {finding}"
    variants = [replace(variant, proven=False) for variant in metric.variants]
    return replace(
        result,
        verdict=Verdict("continue", None, summary, reason="segments_differ"),
        checks=[caution, *result.checks],
        metrics=[replace(metric, variants=variants), *result.metrics[1:]],
    )


def _finding(personalising: Personalising, is_rate: bool) -> str:
    single = personalising.single
    others = [each for each in personalising.choices if each.variant != single]
    if not others:
        return f"Personalising gains nothing so far, as {single} looks best in every segment."
    scale, unit = (100, "percentage points") if is_rate else (1, "a unit")
    low, high = (scale * end for end in personalising.interval)
    gain, *ends = signed_amounts(scale * personalising.gain, (low, high))
    segments = [each.segment for each in sorted(others, key=lambda each: -each.share)]
    return (
        f"Showing each segment its own best variant gains {gain.lstrip('+')} {unit} (95% likely "
        f"{' to '.join(ends)}) over showing {single} to all. Another variant looks better in "
        f"{listed(segments, most=5)}."
    )
