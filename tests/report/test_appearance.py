"""Reports in a real browser: nothing is cut off, and the theme follows the reader's."""

import base64
import io
import re

import numpy as np
import polars as pl
import pytest
from PIL import Image

import likelier as lk

NAMES = [
    ("Checkout with one page and express pay " * 6)[:199] + ".",
    "W" * 200,
    "नया मुखपृष्ठ जिसमें बड़ा खरीदें बटन और मुफ़्त डिलीवरी का संदेश है",
    "หน้าแรกแบบใหม่ที่มีปุ่มซื้อขนาดใหญ่และข้อความจัดส่งฟรีทั่วประเทศ",
    "الصفحة الرئيسية الجديدة مع زر شراء كبير ورسالة التوصيل المجاني",
    "带有大号购买按钮和免费送货信息的全新首页设计方案第二版本测试" * 2,
]
METRIC = "completed_a_purchase_within_seven_days_of_the_first_visit_" * 3
# Each text of an SVG, and whether it lies inside the picture.
TEXTS = """svg => [...svg.querySelectorAll("text")].map(text => {
    const own = text.getBoundingClientRect(), all = svg.getBoundingClientRect();
    const spare = [own.left - all.left, all.right - own.right, own.top - all.top + 1,
                   all.bottom - own.bottom + 1];
    return [text.textContent, Math.min(...spare) >= 0];
})"""


def analysis():
    rows = [
        (f"2025-03-0{day}", name, segment, 100 + 9 * place, 1000)
        for day in (1, 2)
        for place, name in enumerate(NAMES)
        for segment in NAMES[2:4]
    ]
    table = pl.DataFrame(rows, ["date", "variant", "region", METRIC, "views"], orient="row")
    options = {"trials": "views", "segment": "region", "control": NAMES[0], "history": True}
    return lk.analyze(table, variant="variant", metric=METRIC, **options)


CROWDED = {
    "analysis": analysis,
    "simulation": lambda: lk.simulate(dict.fromkeys(NAMES, 0.1), "thompson", steps=300, seed=1),
    "mcmc": lambda: lk.mcmc(
        dict.fromkeys(NAMES, (50, 1000)),
        pairs=[*zip(NAMES[::2], NAMES[1::2], strict=True)],
        chains=2,
        draws=50,
        seed=1,
    ),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sort", CROWDED)
def test_long_names_in_any_script_stay_whole_and_inside_their_charts(browser, sort, tmp_path):
    CROWDED[sort]().report(path := tmp_path / "report.html")
    page, texts = browser.new_page(viewport={"width": 360, "height": 640}), []
    page.goto(path.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    for source in page.evaluate("[...document.images].map(x => x.src)"):
        (chart := tmp_path / "chart.svg").write_bytes(base64.b64decode(source.partition(",")[2]))
        page.goto(chart.as_uri())
        texts += page.locator("svg").evaluate(TEXTS)
    page.close()
    assert [text for text, is_inside in texts if not is_inside] == []
    shown = "".join(text for text, _ in texts).replace(" ", "")
    assert [name for name in NAMES if name.replace(" ", "") not in shown] == []


@pytest.mark.parametrize(
    ("scheme", "media", "is_dark"),
    [("light", "screen", False), ("dark", "screen", True), ("dark", "print", False)],
)
def test_the_page_and_its_charts_are_dark_only_on_a_dark_screen(
    browser, scheme, media, is_dark, tmp_path
):
    lk.compare({"A": (27, 1055), "B": (45, 1057)}).report(path := tmp_path / "report.html")
    page = browser.new_page(color_scheme=scheme)
    page.emulate_media(media=media)
    page.goto(path.as_uri())
    for part in (page.locator("dl"), page.locator("img").first):
        shades = np.array(Image.open(io.BytesIO(part.screenshot())).convert("L"))
        assert (np.median(shades) < 128) == is_dark
        assert np.ptp(shades) > 150  # its words stand out
    page.close()


def test_on_a_phone_each_cell_of_an_overview_keeps_its_label(browser, tmp_path):
    rows = [("spring", "A", 30, 1000), ("spring", "B", 34, 1000)]
    table = pl.DataFrame(rows, ["test", "variant", "clicks", "views"], orient="row")
    lk.analyze(table, by="test").report(path := tmp_path / "report.html")
    page = browser.new_page(viewport={"width": 360, "height": 640})
    page.goto(path.as_uri())
    labels = page.locator("td").evaluate_all(
        "cells => cells.slice(1).map(x => getComputedStyle(x, '::before').content)"
    )
    page.close()
    assert [re.findall(r"\w+", label)[0] for label in labels] == [
        *["Challenger", "Observed", "Lift", "Beats", "Needs"]
    ]
