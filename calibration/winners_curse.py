"""Whether the winner's claimed lift comes true. Takes the folder that holds upworthy.csv.

A prior is learnt from half of the headline tests. Each other test's traffic is halved at random:
one half picks a winner and claims its lift over the other variants, and the other shows it.
The squared error is net of the second half's own noise, which no estimate could remove.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

import likelier as lk

COLUMNS = {"by": "test", "variant": "variant", "metric": "clicks", "trials": "impressions"}

random = np.random.default_rng(0)
data = pl.read_csv(Path(sys.argv[1], "upworthy.csv"))
names = data["test"].unique(maintain_order=True).to_list()
is_past = pl.col("test").is_in(random.choice(names, len(names) // 2, replace=False).tolist())
prior = lk.learn_prior(data.filter(is_past), **COLUMNS)

later = data.filter(~is_past)
sound = [
    x.name for x in lk.analyze(later, **COLUMNS, pooling="none") if x.verdict.status != "invalid"
]
later = later.filter(pl.col("test").is_in(sound)).sort("test", "variant")
clicks, views = later["clicks"].to_numpy(), later["impressions"].to_numpy()
first_clicks = random.hypergeometric(clicks, views - clicks, views // 2)
first = later.with_columns(clicks=first_clicks, impressions=views // 2)
second = later.with_columns(held_clicks=clicks - first_clicks, held_views=views - views // 2)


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


print("| Prior | Tests | Claimed lift over shown | Mean squared error |\n|---|--:|--:|--:|")
for label, options in [("Flat", {"pooling": "none"}), ("Pooled", {}), ("Learnt", {"prior": prior})]:
    pairs = zip(lk.analyze(first, **COLUMNS, **options), second.partition_by("test"), strict=True)
    claims, truths, noise = np.array([lifts(*pair) for pair in pairs if pair[1]["clicks"].sum()]).T
    error = np.mean((claims - truths) ** 2 - noise)
    print(
        f"| {label} | {len(claims):,} | {claims.mean() / truths.mean():.2f} | {error:.3f} |",
        flush=True,
    )
