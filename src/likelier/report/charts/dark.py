"""A chart inside a page: in the reader's own font, and dark where the page is."""

from likelier.report.charts.style import BLUE, GREEN, GREY, INK, PALE, PAPER, RED

# The neutral ones are the page's own, in style.css.
_IN_THE_DARK = {
    PAPER: "#14181f",
    INK: "#e6e9ef",
    GREY: "#a0aab9",
    PALE: "#454f5f",
    BLUE: "#4d9fe8",
    GREEN: "#2fc296",
    RED: "#ff8654",
}


def themed(svg: bytes) -> bytes:
    """Matplotlib's SVG, with a style sheet that overrides the colours on its elements."""
    rules = "".join(
        f'[style*="{paint}: {light}"]{{{paint}:{dark}!important}}'
        for light, dark in _IN_THE_DARK.items()
        for paint in ("fill", "stroke")
    )
    sheet = (
        "<style>text{font-family:system-ui,sans-serif!important}"
        f"@media screen and (prefers-color-scheme:dark){{{rules}}}</style>"
    )
    return svg.replace(b"</svg>", f"{sheet}</svg>".encode())
