"""Whether a leader's lift and chance come true. Takes the folder of upworthy.csv and asos.csv.

Upworthy: a prior is learnt from half of the headline tests. Each other test's traffic is halved at
random: one half picks a winner and claims its lift over the other variants, and the other shows it.
The squared error is net of the second half's own noise, which no estimate could remove.

ASOS: each test is decided when it had 30% of its final size, and its last look shows the lift.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

import likelier as lk

COLUMNS = {"by": "test", "variant": "variant", "metric": "clicks", "trials": "impressions"}
PRIORS = {"Flat": {"pooling": "none"}, "Default": {}}


def lifts(result, held_out):
    """The claimed and the shown lift, and the variance of the latter."""
    claimed = np.array([variant.estimate for variant in result.metrics[0].variants])
    level = held_out["clicks"].sum() / held_out["impressions"].sum()
    contrast = (
        np.where(np.arange(len(claimed)) == claimed.argmax(), 1, -1 / (len(claimed) - 1)) / level
    )
    units = held_out["held_views"].to_numpy()
    shown = held_out["held_clicks"].to_numpy() / units
    return contrast @ claimed, contrast @ shown, contrast**2 @ (shown * (1 - shown) / (units - 1))


def upworthy(folder):
    random, data = np.random.default_rng(0), pl.read_csv(folder / "upworthy.csv")
    names = data["test"].unique(maintain_order=True).to_list()
    is_past = pl.col("test").is_in(random.choice(names, len(names) // 2, replace=False).tolist())
    priors = PRIORS | {"Learnt": {"prior": lk.learn_prior(data.filter(is_past), **COLUMNS)}}
    checked = lk.analyze(data.filter(~is_past), **COLUMNS, pooling="none", single_look=True)
    sound = [each.name for each in checked if each.verdict.status != "invalid"]
    tests = data.filter(pl.col("test").is_in(sound)).sort("test", "variant")
    clicks, views = tests["clicks"].to_numpy(), tests["impressions"].to_numpy()
    first = random.hypergeometric(clicks, views - clicks, views // 2)
    tests = tests.with_columns(
        first=first, held_clicks=clicks - first, held_views=views - views // 2
    )

    print("| Upworthy | Prior | Tests | Claimed lift over shown | Mean squared error |")
    print("|---|---|--:|--:|--:|")
    for scope, rows in [("Pairs", tests.filter(pl.col("variant") <= "B")), ("Whole tests", tests)]:
        seen = rows.select(
            "test", "variant", clicks="first", impressions=pl.col("impressions") // 2
        )
        for label, options in priors.items():
            pairs = zip(
                lk.analyze(seen, **COLUMNS, **options), rows.partition_by("test"), strict=True
            )
            claims, truths, noise = np.array([lifts(*x) for x in pairs if x[1]["clicks"].sum()]).T
            ratio, error = claims.mean() / truths.mean(), np.mean((claims - truths) ** 2 - noise)
            print(
                f"| {scope} | {label} | {len(claims):,} | {ratio:.2f} | {error:.3f} |", flush=True
            )


def replayed(looks, options):
    """The leader's claimed and final gap, in final standard errors, and its P(best)."""
    final = looks[-1]
    early = next(look for look in looks if look["count_c"] >= 0.3 * final["count_c"])
    figures = {
        x: (early[f"count_{x}"], early[f"mean_{x}"], early[f"variance_{x}"] ** 0.5) for x in "ct"
    }
    control, variant = lk.compare(figures, split="any", **options).metrics[0].variants
    sign = np.sign(early["mean_t"] - early["mean_c"])
    error = sum(final[f"variance_{x}"] / final[f"count_{x}"] for x in "ct") ** 0.5
    claimed, shown = variant.estimate - control.estimate, final["mean_t"] - final["mean_c"]
    return sign * claimed / error, sign * shown / error, max(control.prob_best, variant.prob_best)


def asos(folder):
    data = pl.read_csv(folder / "asos.csv", schema_overrides={"experiment_id": pl.String})
    data = data.filter(pl.min_horizontal("variance_c", "variance_t") > 0).drop_nulls().drop_nans()
    tests = data.sort("time_since_start").partition_by("experiment_id", "variant_id", "metric_id")
    print("\n| ASOS at 30% | Prior | Tests | Claimed over shown | Leader's P(best) | Ended ahead |")
    print("|---|---|--:|--:|--:|--:|")
    replays = {
        x: np.array([replayed(y.rows(named=True), PRIORS[x]) for y in tests]) for x in PRIORS
    }
    for scope, most in [("All", np.inf), ("Then under 99.9%", 0.999)]:
        for label, figures in replays.items():
            claims, truths, chances = figures[replays["Flat"][:, 2] < most].T
            ratio, ahead = claims.mean() / truths.mean(), (truths > 0).mean()
            shown = f"{ratio:.2f} | {chances.mean():.0%} | {ahead:.0%}"
            print(f"| {scope} | {label} | {len(claims):,} | {shown} |")


upworthy(Path(sys.argv[1]))
asos(Path(sys.argv[1]))
