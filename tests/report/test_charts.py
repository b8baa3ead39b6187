"""What the charts draw, read back from their axes."""

import inspect
import io
import itertools
from datetime import date

import numpy as np
import polars as pl
import pytest
from helpers import column, compare, textbook
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image
from pytest import approx
from scipy import stats

import likelier as lk
from likelier import charts

TWO = compare((27, 1055), (45, 1057))
FIVE = compare((28, 1055), (45, 1057), (69, 1065), (58, 1039), (60, 1046))
NAMES = ["_a <script>", r"$\x$ [/red]", "A very long name that goes on and on, version 2", "Новый"]
DAYS = pl.DataFrame(
    [
        (f"{day}/03/2025", x, won + day, 1000)
        for day in (9, 10, 13)
        for x, won in (("A", 30), ("B", 45))
    ],
    ["date", "variant", "clicks", "views"],
    orient="row",
)
RESULTS = {
    "two": TWO,
    "pooled": FIVE,
    "many": compare(*((400 + 3 * place, 14_000) for place in range(27))),
    "rare": compare((1, 10**6), (4, 10**6)),
    "nearly all": compare((99_900, 10**5), (99_930, 10**5)),
    "means": lk.compare(
        {x: (500, 1e9 + i / 5, 4) for i, x in enumerate(NAMES)}, lower_is_better=True
    ),
    "counts": lk.compare({"A": (50, 100), "B": (70, 100)}, kind="count"),
    "periods": lk.analyze(DAYS, period="date"),
}


def drawn(chart, *given, **options):
    return chart(*given, **options, ax=Figure((4.3, 4.3)))


def lines(ax):
    return {line.get_label(): line.get_data() for line in ax.lines}


def words(ax):
    """Every piece of text that shows, with its box."""
    figure = ax.get_figure()
    figure.draw_without_rendering()
    hidden = [
        tick.label1
        for axis in (ax.xaxis, ax.yaxis)
        for tick in axis.majorTicks + axis.minorTicks
        if not ax.axison or tick not in axis._update_ticks()
    ]
    shown = (
        x for x in figure.findobj(Text) if x.get_text() and x.get_visible() and x not in hidden
    )
    return [(text.get_text(), text.get_window_extent()) for text in dict.fromkeys(shown)]


def assert_legible(ax):
    found, page = words(ax), ax.get_figure().bbox.padded(1)
    for text, box in found:
        assert page.contains(*box.min) and page.contains(*box.max), f"{text!r} is cut off"
    for (text, box), (other, its) in itertools.combinations(found, 2):
        assert not box.padded(-1).overlaps(its), f"{text!r} overlaps {other!r}"


def test_a_curve_is_the_exact_density():
    values, density = lines(drawn(charts.posteriors, textbook((27, 1055), (45, 1057))))["B"]
    assert density == approx(stats.beta.pdf(values, 46, 1013), rel=2e-3)


@pytest.mark.parametrize("seed", range(12))
def test_a_pooled_curve_follows_the_draws(seed):
    random = np.random.default_rng(seed)
    won = random.binomial(3000, random.uniform(0.04, 0.055, 2 + seed % 3))
    figures = {str(k): (x, 3000) if seed % 2 else (3000, x / 3000, 0.2) for k, x in enumerate(won)}
    result = lk.compare(figures)
    draws = np.sort(result.draws(200_000, seed=1)["1"])
    values, density = lines(drawn(charts.posteriors, result))["1"]
    below = (np.cumsum(density) - density / 2) * (values[1] - values[0])
    assert below == approx(draws.searchsorted(values) / len(draws), abs=0.02)


@pytest.mark.parametrize("name", RESULTS)
def test_each_curve_integrates_to_one_around_its_estimate(name):
    result = RESULTS[name]
    ax = drawn(charts.posteriors, result)
    centres = []
    for values, density in (line.get_data() for line in ax.lines):
        assert np.trapezoid(density, values) == approx(1, abs=2e-3)
        assert ax.get_xlim()[0] <= values[0] < values[-1] <= ax.get_xlim()[1]
        centres.append(values[0] + np.average(values - values[0], weights=density))
    (low, high), *_ = column(result, "interval")
    assert sorted(centres) == approx(
        sorted(column(result, "estimate")), abs=(high - low) / 50, rel=0
    )


def test_a_pooled_curve_has_one_peak_and_the_interval_of_the_result():
    result = compare((420, 14_000), (410, 14_000), (435, 14_000), (425, 14_000))
    values, density = lines(drawn(charts.posteriors, result))["C"]
    assert np.count_nonzero(np.diff(np.sign(np.diff(density)))) == 1
    below = (np.cumsum(density) - density / 2) * (values[1] - values[0])
    assert np.interp(column(result, "interval")[2], values, below) == approx(
        [0.025, 0.975], abs=2e-3
    )


@pytest.mark.parametrize("name", ["two", "pooled", "rare", "means", "periods"])
def test_a_difference_has_the_right_mass_past_zero(name):
    result = RESULTS[name]
    first, second, *_ = column(result, "name")
    ax = drawn(charts.difference, result, second, first)
    values, density = ax.lines[0].get_data()
    below = (np.cumsum(density) - density / 2) * (values[1] - values[0])
    better = result.prob_better(second, first)
    assert np.interp(0, values, below) == approx(
        better if name == "means" else 1 - better, abs=4e-3
    )
    assert ax.get_xlim()[0] < 0 < ax.get_xlim()[1]


@pytest.mark.parametrize("name", ["pooled", "rare"])
def test_intervals_end_where_the_results_do(name):
    result = RESULTS[name]
    _, *marks = drawn(charts.lifts, result).lines
    assert [tuple(x.get_xdata()) for x in marks[::2]] == [
        x.lift_interval for x in result.metrics[0].variants[1:]
    ]
    assert [x.get_xdata()[0] for x in marks[1::2]] == column(result, "lift")[1:]
    assert [x.get_markerfacecolor() != "white" for x in marks[1::2]] == column(result, "proven")[1:]


def test_lifts_by_metric_and_by_segment():
    result = lk.analyze(
        DAYS.with_columns(left=100), metric=["clicks", "left"], trials="views", segment="date"
    )
    assert [x.get_text() for x in drawn(charts.lifts, result).get_yticklabels()] == [
        "clicks",
        "B",
        "left",
        "B",
    ]
    _, *marks = drawn(charts.segment_lifts, result).lines
    assert [tuple(x.get_xdata()) for x in marks[::2]] == [
        x.variants[1].lift_interval for x in result.metrics[0].segments
    ]


def test_chances_losses_and_the_threshold():
    assert [bar.get_width() for bar in drawn(charts.prob_best, FIVE).patches] == column(
        FIVE, "prob_best"
    )
    ax = drawn(charts.expected_loss, FIVE)
    assert ax.collections[0].get_offsets()[:, 0].tolist() == column(FIVE, "expected_loss")
    assert ax.lines[0].get_xdata()[0] == FIVE.verdict.threshold


def test_over_time_is_the_result_on_each_date():
    result = lk.analyze(DAYS.reverse(), history=True)
    days, chances = lines(drawn(charts.over_time, result))["B"]
    assert days.tolist() == [date(2025, 3, day) for day in (9, 10, 13)]
    so_far = [((39, 1000), (54, 1000)), ((79, 2000), (109, 2000)), ((122, 3000), (167, 3000))]
    assert chances == approx([column(compare(*pairs), "prob_best")[1] for pairs in so_far])
    with pytest.raises(lk.InputError, match="history=True"):
        drawn(charts.over_time, lk.analyze(DAYS))
    with pytest.raises(lk.InputError, match="--time"):
        drawn(charts.over_time, lk.analyze(DAYS.drop("date").head(4), history=True))


def test_a_unit_enters_the_history_on_its_first_date():
    rows = [
        (1, "A", "2025-03-02 10:00", 1),
        (1, "A", "2025-03-01 23:00", 0),
        (2, "B", "2025-03-01 09:00", 0),
        (3, "B", "2025-03-02 09:00", 1),
    ]
    data = pl.DataFrame(rows, ["user_id", "variant", "time", "bought"], orient="row")
    ax = drawn(charts.over_time, lk.analyze(data, history=True), "estimate")
    assert lines(ax)["A (control)"][1] == approx([2 / 3, 2 / 3])
    assert lines(ax)["B"][1] == approx([1 / 3, 1 / 2])


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_the_volume_under_the_weighted_loss_is_the_expected_loss(lower_is_better):
    result = textbook((50, 1000), (60, 1000), lower_is_better=lower_is_better)

    def volume(chart):
        (image,) = drawn(chart, result, "B", "A").images
        left, right, bottom, top = image.get_extent()
        return image.get_array().sum() * (right - left) * (top - bottom) / 120**2

    assert volume(charts.joint) == approx(1, abs=1e-3)
    assert volume(charts.weighted_loss) == approx(
        0.010873506 if lower_is_better else 0.000893466, rel=5e-3
    )


def test_pooling_charts():
    found = lines(drawn(charts.shrinkage, FIVE, truth={"a": 0.032}))
    assert found["Observed"][0].tolist() == column(FIVE, "observed")
    assert found["Pooled estimate"][0].tolist() == column(FIVE, "estimate")
    assert found["True"][0][0] == 0.032
    values, density = lines(drawn(charts.pooled_posterior, FIVE, "A"))["Alone"]
    assert density == approx(stats.beta.pdf(values, 29, 1028), rel=2e-3)
    assert lines(drawn(charts.false_winners))["Each tested at 5%"][1][9] == approx(0.401, abs=5e-4)


def test_shapes():
    values, density = lines(drawn(charts.priors, 60, 100, [(51, 51), lk.Beta()]))[
        "From Beta(51, 51)"
    ]
    assert density == approx(stats.beta.pdf(values, 111, 91), rel=1e-3)
    values, density = lines(drawn(charts.betas, [(2, 5), (0.5, 0.5)]))["Beta(2, 5)"]
    assert density[5:-5] == approx(stats.beta.pdf(values, 2, 5)[5:-5], rel=1e-2)
    values, density = lines(drawn(charts.normal_approximation, 2, 20))["Normal"]
    assert density == approx(stats.norm.pdf(values, 0.1, (0.09 / 20) ** 0.5), rel=1e-3)


def test_chains():
    result = lk.mcmc({"A": (27, 1055), "B": (45, 1057)}, chains=4, seed=1)
    gaps = result.draws[..., 1] - result.draws[..., 0]
    ax = drawn(charts.trace, result, "B", "A")
    assert ax.lines[0].get_ydata() == approx(gaps[0])
    assert drawn(charts.trace, result).lines[0].get_ydata() == approx(gaps[0])
    assert lines(ax)["Mean"][1][0] == approx(gaps.mean())
    ax = drawn(charts.histogram, result, "B", "A")
    assert [x.get_xdata()[0] for x in ax.lines[1:]] == approx(np.quantile(gaps, [0.025, 0.975]))
    assert drawn(charts.autocorrelation, result).patches[0].get_height() == approx(1)
    assert_legible(ax)


def test_simulations_and_plans():
    both = lk.simulate([0.2, 0.3], ["even", "thompson"], steps=1000, runs=50, seed=1)
    assert lines(drawn(charts.regret, both))["even"][1][-1] == approx(50, rel=0.05)
    assert lines(drawn(charts.best_share, both))["even"][1].mean() == approx(0.5, abs=0.02)
    ax = drawn(charts.reward, both)
    assert lines(ax)["thompson"][1][-1] == approx(both[1].reward)
    assert [x.get_ydata()[0] for x in ax.lines[2:]] == approx([0.2, 0.3])
    assert ax.get_xscale() == "log"
    top = drawn(charts.shares, both).collections[-1].get_paths()[0].vertices[:, 1].max()
    assert top == approx(1)
    plan = lk.plan("3%", "30%", 2000)
    days, safe = lines(drawn(charts.verdict_days, plan))["A safe choice"]
    assert days[np.argmax(safe >= 0.5)] == plan.days_to_safe.median


OF_RESULTS = [
    "posteriors",
    "lifts",
    "difference",
    "prob_best",
    "expected_loss",
    "shrinkage",
    "joint",
]


@pytest.mark.parametrize("name", ["two", "many", "rare", "nearly all", "means"])
@pytest.mark.parametrize("chart", OF_RESULTS)
def test_nothing_overlaps_or_is_cut_off_at_a_phones_width(chart, name):
    assert_legible(drawn(getattr(charts, chart), RESULTS[name]))


@pytest.mark.parametrize("figures", [(0, 0), (0, 0, 0)])
def test_with_no_data_each_chart_says_so(figures):
    for chart in OF_RESULTS:
        ax = drawn(getattr(charts, chart), compare(figures, figures))
        assert "There is not enough data yet." in dict(words(ax))


def test_names_stay_text_on_the_users_own_axes():
    ax = Figure().add_subplot()
    assert charts.posteriors(RESULTS["means"], ax=ax) is ax
    assert {"_a <script> (control)", r"$\x$ [/red]", "Новый"} <= dict(words(ax)).keys()


@pytest.mark.parametrize("chart", OF_RESULTS)
def test_long_names_wrap_and_stay_whole(chart):
    names = [f"Homepage hero with the {x} offer and a shorter form, desktop" for x in "ab"]
    ax = drawn(getattr(charts, chart), lk.compare(dict.fromkeys(names, (50, 1000))))
    shown = " ".join(" ".join(text.split()) for text, _ in words(ax))
    assert all(name in shown for name in names)
    assert_legible(ax)


def test_long_names_leave_the_axes_of_a_surface_for_its_key():
    names = [f"Homepage hero with the {x} offer and a shorter form" for x in "ab"]
    ax = drawn(charts.joint, lk.compare(dict.fromkeys(names, (50, 1000))), surface=True)
    key = [" ".join(x.get_text().split()) for x in ax.get_figure().legends[0].get_texts()]
    assert (ax.get_ylabel(), key[0]) == ("the first", f"The first: {names[1]}")


def test_a_variant_has_one_colour_in_every_chart():
    rows = [
        (date(2025, 3, day), name, 30 + 2 * place, 1000)
        for day in (1, 2)
        for place, name in enumerate("ABCDEFG")
    ]
    result = lk.analyze(pl.DataFrame(rows, DAYS.columns, orient="row"), history=True)
    few, every = (
        {line.get_label(): line.get_color() for line in drawn(chart, result).lines}
        for chart in (charts.over_time, charts.posteriors)
    )
    assert len(few) < len(every)
    assert few.items() <= every.items()


def test_a_variant_that_is_proven_worse_or_ruled_out_is_said_to_be():
    assert "Proven worse" in dict(words(drawn(charts.lifts, compare((600, 10_000), (400, 10_000)))))
    data = pl.DataFrame(
        {"variant": ["A", "B"], "n": 10_000, "bought": [1000, 1500], "stayed": [9000, 8000]}
    )
    result = lk.analyze(data, metric="bought", guardrail="stayed", trials="n")
    assert "ruled out" in dict(words(drawn(charts.prob_best, result)))


def test_every_chart_takes_axes_or_is_an_animation():
    for chart in (getattr(charts, name) for name in charts.__all__ if name.islower()):
        signature = inspect.signature(chart)
        assert ("ax" in signature.parameters) != (signature.return_annotation is charts.Animation)


@pytest.mark.parametrize(
    "animation",
    [
        charts.thompson([0.2, 0.5, 0.75], frames=3, seed=1),
        charts.thompson_joint({"old": 0.1, "new": 0.2}, frames=3, seed=1),
        charts.normal_closing(frames=3),
        charts.turning(TWO, chart=charts.weighted_loss, frames=3),
    ],
    ids=lambda animation: animation.about,
)
def test_an_animation_is_a_gif_of_different_frames(animation, tmp_path):
    animation.save(tmp_path / "moving.gif")
    with Image.open(io.BytesIO((tmp_path / "moving.gif").read_bytes())) as gif:
        assert (gif.format, gif.n_frames) == ("GIF", 3)  # equal frames would be one
    assert animation._repr_html_().startswith("<img alt=")


def test_thompson_sampling_sharpens_the_best_variant_most():
    first, last = (x.axes[0] for x in charts.thompson([0.2, 0.75], frames=2, seed=1).figures())
    peaks = [max(lines(ax)[name][1]) for ax in (first, last) for name in ("A (control)", "B")]
    assert peaks[3] > peaks[2] and peaks[3] > 10 * peaks[1]
