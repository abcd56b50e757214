"""A self-contained page. Text is escaped unless it is already `Markup`, so users' names stay text."""

import base64
import html
import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2330;
       max-width: 1120px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 1.8em; border-bottom: 1px solid #d8dde6 }
p, figcaption { color: #505a6b; overflow-wrap: anywhere }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25em .7em; text-align: right; border-bottom: 1px solid #e6e9ef }
th:first-child, td:first-child { text-align: left }
.row { display: flex; flex-wrap: wrap; gap: 1em; align-items: flex-start; margin-bottom: .8em }
.scroll { overflow-x: auto }
figure { margin: 0; max-width: 100% }
.charts figure { display: flex; flex-direction: column-reverse; overflow-x: auto }
.charts figcaption { font-weight: 600; text-align: center; contain: inline-size }
.legend { display: flex; flex-wrap: wrap; gap: .2em 1.4em; font-size: 13px }
.legend i { display: inline-block; width: 1.6em; height: 4px; margin-right: .5em; vertical-align: middle }
.walk { width: 176px }
summary { cursor: pointer; padding: .3em 0 }
figcaption { font-size: 13px; white-space: pre-line }
img { display: block; max-width: 100% }
.cells td, .cells th { font-size: 12px; padding: .2em .4em; border: 0 }
.right figcaption { color: #0a7d3b; font-weight: 600 }
"""


class Markup(str):
    """Text that is already HTML."""


def tag(name: str, *children: object, **attributes: object) -> Markup:
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"'
        for key, value in attributes.items()
    )
    inside = "".join(child if isinstance(child, Markup) else html.escape(str(child)) for child in children)
    return Markup(f"<{name}{pairs}>" + ("" if name in ("img", "meta") else f"{inside}</{name}>"))


def page(title: str, *body: Markup) -> str:
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        Markup('<meta name="viewport" content="width=device-width">'),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("title", title),
        tag("style", Markup(STYLE)),
    )
    return "<!doctype html>" + tag("html", head, tag("body", tag("h1", title), *body), lang="en")


def section(title: str, text: str, *content: Markup) -> Markup:
    """Nothing, if there is no content."""
    return tag("section", tag("h2", title), tag("p", text), *content) if any(content) else Markup()


def notice(synthetic: bool) -> Markup:
    privacy = "This page shows gait, which is biometric data. Share it only as the dataset's terms allow."
    return tag("p", "All data on this page is synthetic." if synthetic else privacy)


def row(items: Sequence[Markup], kind: str = "") -> Markup:
    return tag("div", *items, class_=f"row {kind}".strip()) if items else Markup()


def figure(content: Markup, caption: str, **attributes: object) -> Markup:
    return tag("figure", content, tag("figcaption", caption), **attributes)


def table(cells: Sequence[Sequence[str]]) -> Markup:
    rows = [
        tag("tr", *(tag("td" if index else "th", cell) for cell in line)) for index, line in enumerate(cells)
    ]
    return tag("div", tag("table", *rows), class_="scroll")


def image(pixels: np.ndarray | Image.Image, description: str, zoom: float = 1) -> Markup:
    """An array is uint8 [H, W] or [H, W, 3]."""
    picture = Image.fromarray(pixels) if isinstance(pixels, np.ndarray) else pixels
    buffer = io.BytesIO()
    picture.save(buffer, "PNG")
    source = "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
    return tag("img", src=source, alt=description, width=round(zoom * picture.width))
