"""The product's rules beside two others, for every kind of metric. Prints Markdown tables.

An optional argument scales the number of runs.
"""

import itertools
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import polars as pl
from scipy.special import ndtri
from worlds import DAYS, KINDS, Design, Test

SCALE = float(sys.argv[1]) if len(sys.argv) > 1 else 1
RUNS = {2: 160, 5: 80, 27: 24}  # of each design with no lift; fewer where they take longer
DESIGNS = [Design(*each) for each in itertools.product(KINDS, RUNS, (True, False), (200, 4000))]
RULES = ["likelier", "sequential", "naive"]
_TUNED_FOR = 5000  # units in a comparison: the usual default of such tests


def other_rules(moments):
    """Each variant's sign of a claim against the control, by the sequential and the naive rule.

    The first is the normal-mixture confidence sequence (Waudby-Smith and others, 2024), two-sided
    at 5% shared among the comparisons. The second is P(variant > control) > 0.95.
    """
    units, mean, variance = np.array(moments).T
    score = (mean[1:] - mean[0]) / np.sqrt(
        variance[1:] / units[1:] + variance[0] / units[0] + 1e-300
    )
    alpha = 0.05 / len(score)
    breadth = (
        (units[1:] + units[0]) / _TUNED_FOR * (-2 * np.log(alpha) + np.log(1 - 2 * np.log(alpha)))
    )
    bound = np.sqrt((1 + 1 / breadth) * np.log((1 + breadth) / alpha**2))
    return np.sign(score) * (np.abs(score) > bound), 1 * (score > ndtri(0.95))


def claims(test, lifted):
    """The day of each rule's first claim: of the last variant if it is `lifted`, else of any."""
    first = dict.fromkeys(RULES)
    for day in range(1, DAYS + 1):
        others = other_rules(test.moments(day))
        said = {
            rule: x[-1] > 0 if lifted else x.any()
            for rule, x in zip(RULES[1:], others, strict=True)
        }
        if first["likelier"] is None:
            result = test.result(day, pooling="none")  # pooling can only withhold a proof
            proven = [variant.proven for variant in result.metrics[0].variants]
            said["likelier"] = (
                proven[-1] if lifted else any(proven) or result.verdict.status == "winner"
            )
        first |= {rule: day for rule, claim in said.items() if claim and first[rule] is None}
    return first


def first_choice(test):
    """The default verdict's figures when it first names a choice, or else on the last day."""
    for day in range(1, DAYS + 1):
        if (result := test.result(day)).verdict.choice:
            break
    variants, truth = result.metrics[0].variants, test.truth
    if variants[0].estimate is None:
        return {}
    leader = int(np.argmax([variant.prob_best for variant in variants]))
    observed = [variant.observed for variant in variants]
    error = test.design.noise * truth[0] * np.sqrt(DAYS / day)
    chosen = [x for x, variant in enumerate(variants) if variant.name == result.verdict.choice]
    return {
        "covered": np.mean(
            [x.interval[0] < true < x.interval[1] for x, true in zip(variants, truth, strict=True)]
        ),
        "stated": variants[leader].prob_best,
        "came true": float(leader == truth.argmax()),
        "bias": (variants[leader].estimate - truth[leader]) / error,
        "naive bias": (max(observed) - truth[np.argmax(observed)]) / error,
        "loss": next(
            (
                (truth.max() - truth[x]) / result.verdict.threshold
                for x in chosen
                if result.verdict.status != "leader"
            ),
            None,
        ),
    }


def runs_of(design):
    random = np.random.default_rng(DESIGNS.index(design))
    count, rows = round(SCALE * RUNS[design.variants] / (3 if design.kind == "ratio" else 1)), []
    alike = np.ones(design.variants)
    for _ in range(count):
        rows.append({"truth": "alike"} | claims(Test(design, alike, random), lifted=False))
    for _ in range(count // 2):
        factors = [*alike[1:], 1 + 4.5 * design.noise]
        rows.append({"truth": "lifted"} | claims(Test(design, factors, random), lifted=True))
    for _ in range(count // (1 if design.variants == 2 else 4)):
        spread = random.choice([1.5, 6])
        factors = np.exp(spread * design.noise * random.normal(size=design.variants))
        test = Test(design, factors.clip(max=5), random)
        rows.append({"truth": "spread", "spread": spread} | first_choice(test))
    return [vars(design) | row for row in rows]


def show(runs, header, figures, groups):
    print(f"\n| | Runs | {' | '.join(header)} |\n|---|--:|{'--:|' * len(header)}")
    for label, condition in groups.items():
        own = runs.filter(condition)
        cells = (form.format(own.select(figure).item() or 0) for form, figure in figures)
        print(f"| {label} | {len(own):,} | {' | '.join(cells)} |")


def main():
    with ProcessPoolExecutor() as pool:
        runs = pl.DataFrame(
            [row for rows in pool.map(runs_of, DESIGNS) for row in rows], infer_schema_length=None
        )
    groups = {kind: pl.col("kind") == kind for kind in KINDS}
    groups |= {f"{count} variants": pl.col("variants") == count for count in RUNS}
    groups |= {"Even": pl.col("is_even"), "Uneven": ~pl.col("is_even")}
    groups |= {"Small": pl.col("daily_units") < 1000, "Large": pl.col("daily_units") > 1000}
    groups |= {"**All**": pl.lit(True)}
    ever = [("{:.1%}", pl.col(rule).is_not_null().mean()) for rule in RULES]
    show(runs.filter(truth="alike"), RULES, ever, groups)
    days = [("{:.2f}", pl.col(rule).fill_null(DAYS).mean()) for rule in RULES[:2]]
    show(
        runs.filter(truth="lifted"),
        [*RULES[:2], "likelier's days", "sequential's days"],
        ever[:2] + days,
        groups,
    )
    forms = {
        "covered": "{:.1%}",
        "stated": "{:.1%}",
        "came true": "{:.1%}",
        "bias": "{:+.2f}",
        "naive bias": "{:+.2f}",
        "loss": "{:.2f}",
    }
    header = [
        "Intervals cover",
        "Leader's P(best)",
        "It was best",
        "Its bias",
        "Naive bias",
        "Loss over threshold",
    ]
    spread = runs.filter(truth="spread").drop_nulls("stated")
    widths = {"Close variants": pl.col("spread") < 2, "Far-apart variants": pl.col("spread") > 2}
    groups = widths | groups
    show(spread, header, [(form, pl.mean(key)) for key, form in forms.items()], groups)
    bands = itertools.pairwise([0, 0.5, 0.8, 0.95, 0.99, 1])
    stated = {
        f"{low:.0%} to {high:.0%}": pl.col("stated").is_between(low, high, "right")
        for low, high in bands
    }
    show(spread, header[1:3], [("{:.1%}", pl.mean(key)) for key in ("stated", "came true")], stated)


if __name__ == "__main__":
    main()
