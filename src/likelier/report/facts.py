"""What was asked and what was done, for a reader who has nothing but the report."""

from collections.abc import Iterator

from likelier.analysis.mcmc.result import McmcResult
from likelier.analysis.plan.result import Plan
from likelier.analysis.result import MetricResult, Result, Results
from likelier.bandits.simulation import Simulation
from likelier.errors import count_of
from likelier.metrics.quantile import quantile_name
from likelier.report import mcmc, simulation
from likelier.report.tables import adjustment, margin_of

Facts = Iterator[tuple[str, str]]

_MOST_NAMED, _SHORT = 8, 16
_UNIT = "A unit is what counts once, such as a visitor or a customer."
_POLICIES = {
    "even": "Splits the visitors equally, as a plain A/B test does.",
    "epsilon-greedy": "Shows the leader so far, and now and then a variant at random.",
    "ucb1": "Shows the variant that could be the best, on a hopeful reading of its results.",
    "thompson": "Shows each variant as often as it is likely to be the best.",
    "top-two": "Splits the visitors between the leader and its closest rival.",
    "pooled-thompson": "Like thompson, but it expects the variants to be alike, and explores less.",
}


def of_analysis(result: Result) -> Facts:
    """One experiment's question, variants and metrics."""
    if not result.metrics:  # it could not be read
        return
    deciding = result.metrics[0]
    # The open question may be which way is better.
    is_open = result.verdict.reason == "question"
    yield (
        "Question",
        f"Which variant does best on {_name(deciding)}? {'' if is_open else _sort(deciding)}",
    )
    yield "Control", str(result.control)
    yield from _each(
        "Compared with it", [x.name for x in deciding.variants if x.name != result.control]
    )
    yield "Data", f"{count_of(sum(x.units for x in deciding.variants), 'unit')}. {_UNIT}"
    for metric in (metric for metric in result.metrics if metric.guardrail):
        yield "Guardrail", metric.name if result.verdict.status == "invalid" else standing(metric)
    yield from _other_parts(result)


def of_overview(results: Results) -> Facts:
    """What the experiments share."""
    read = [result for result in results if result.metrics]
    deciding = read[0].metrics[0]
    yield (
        "Question",
        f"Which variant of each experiment does best on {_name(deciding)}? {_sort(deciding)}",
    )
    controls = [*dict.fromkeys(str(result.control) for result in read)]
    yield "Control", controls[0] if len(controls) == 1 else "Each row names its own."
    units = sum(x.units for result in read for x in result.metrics[0].variants)
    yield "Data", f"{count_of(units, 'unit')} in {count_of(len(read), 'experiment')}. {_UNIT}"
    for metric in read[0].metrics:
        if metric.guardrail:
            yield "Guardrail", _limit(metric)
        if metric.covariates:
            yield "Adjusted", f"{metric.name}, for {', '.join(metric.covariates)}."


def of_mcmc(result: McmcResult) -> Facts:
    """The counts, the model and the run."""
    yield "Question", "Do two independent ways of working out this test's figures agree?"
    variants = result.exact.metrics[0].variants
    counts = [f"{x.name}: {round((x.observed or 0) * x.units):,} of {x.units:,}" for x in variants]
    yield from _each("Data", counts)
    yield "Control", result.control
    yield "Model", mcmc.model_of(result)
    yield "Exact", "The usual way: the figures are integrated, with no randomness."
    yield "MCMC", "The second way: Markov chains draw likely rates at random."
    yield "Sampling", f"{mcmc.sampling_of(result)}."
    yield "Not checked", "Whether the experiment was sound, or which variant to ship."


def of_simulation(each: list[Simulation]) -> Facts:
    """The setting, and what its words mean."""
    yield "Question", "How much is lost while learning which variant is best?"
    yield "Simulated", f"{simulation.setting(each[0])} No real visitor was involved."
    yield "Policy", "A rule that chooses which variant each visitor sees, from the results so far."
    yield (
        "Step",
        "One visitor. A run is one whole experiment, and the figures are averages of runs.",
    )
    example = "such as a click or a sale"
    if each[0].lower_is_better:
        example = "which here is a harm, so that less is better"
    yield "Reward", f"What a visitor brings, {example}."
    yield "Regret", "What is lost, against showing the best variant from the start. Less is better."


def of_policies(each: list[Simulation]) -> Facts:
    """What each policy does."""
    return ((x.policy, _POLICIES[x.policy]) for x in each if x.policy in _POLICIES)


def of_plan(plan: Plan) -> Facts:
    """The question, and what its words mean."""
    design = plan.design
    yield (
        "Question",
        f"How long must a test of {design.variants} variants run before you can act on it?",
    )
    yield "Traffic", f"{count_of(design.daily_units, 'unit')} a day, split equally. {_UNIT}"
    yield (
        "Simulated",
        f"{plan.runs:,} such tests, each looked at once a day. No real data was used.",
    )
    if not design.no_worse_than:
        yield (
            "A safe choice",
            "Acting would risk too little to care about. That is no proof of a win.",
        )
    yield "Proof", "Evidence so strong that at most 5% of tests would give it falsely."


def standing(guardrail: MetricResult) -> str:
    """A guardrail's limit, and which variants have kept to it."""
    said = [_limit(guardrail)]
    for status in ("failed", "undecided", "passed"):
        if names := [x.name for x in guardrail.variants if x.guardrail_status == status]:
            are_few = len(names) <= _MOST_NAMED and _are_short(names)
            who = ", ".join(names) if are_few else count_of(len(names), "variant")
            said.append(f"{status.title()}: {who}.")
    return " ".join(said)


def _other_parts(result: Result) -> Facts:
    deciding, *others = result.metrics
    yield from _each("Also measured", [metric.name for metric in others if not metric.guardrail])
    for metric in result.metrics:
        if metric.covariates:
            yield "Adjusted", f"{metric.name}, for {adjustment(metric)}"
    if columns := [*dict.fromkeys(segment.column for segment in deciding.segments)]:
        yield "Segments", f"The units are also divided by {', and by '.join(columns)}."
    if deciding.periods:
        periods = count_of(deciding.periods, "period")
        yield "Periods", f"Variants are compared within {periods}, so that timing favours none."


def _name(metric: MetricResult) -> str:
    return f"the {metric.kind}" if metric.name == metric.kind else metric.name


def _sort(metric: MetricResult) -> str:
    if metric.kind == "category" and all(x.observed is None for x in metric.variants):
        return "Its categories have no order."
    kind = quantile_name(metric.quantile) if metric.quantile else metric.kind
    way = f"{'lower' if metric.lower_is_better else 'higher'} is better."
    sort = "revenue for each unit" if kind == "revenue" else f"a {kind}"
    return way.capitalize() if metric.name == kind else f"It is {sort}, and {way}"


def _limit(guardrail: MetricResult) -> str:
    way = "rise" if guardrail.lower_is_better else "fall"
    return f"{guardrail.name} must not {way}, with a margin of {margin_of(guardrail)}."


def _each(label: str, names: list[str]) -> Facts:
    """Short names on one line, and long ones on a line each, with no label after the first."""
    rest = len(names) - _MOST_NAMED
    lines = names[:_MOST_NAMED] + [f"and {rest:,} more"] * (rest > 0)
    if lines and _are_short(lines):
        lines = [", ".join(lines)]
    return ((label if place == 0 else "", line) for place, line in enumerate(lines))


def _are_short(names: list[str]) -> bool:
    return all(len(name) <= _SHORT and "," not in name for name in names)
