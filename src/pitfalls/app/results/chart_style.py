"""What all charts share with each other and with the pages: one colour a category, the legend, an axis of names."""

import html
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from pitfalls.taxonomy.pitfall import Category, Pitfall

if TYPE_CHECKING:
    import plotly.graph_objects as go

# From Okabe and Ito's palette, which stays apart for colour-blind readers; the blue is lifted for dark pages.
COLOURS = {Category.REASONING: "#2f86c8", Category.COMMUNICATION: "#e69f00", Category.ENVIRONMENT: "#009e73"}
GREY = "#8a8f98"
LEGEND = {"orientation": "h", "y": 1, "yanchor": "bottom", "itemclick": False, "itemdoubleclick": False}
ROW_HEIGHT = 31  # pixels
MARGIN_HEIGHT = 80  # pixels above and below the rows, together

_NAME_HEIGHT = 22  # pixels


def chart_text(text: object) -> str:
    """`text` made safe for Plotly, which reads some HTML in labels."""
    return html.escape(str(text), quote=False)


def by_category(catalogue: Sequence[Pitfall]) -> list[Pitfall]:
    """The pitfalls in the order in which charts list them, so that a user's own stand with their category."""
    categories = list(Category)
    return sorted(catalogue, key=lambda pitfall: categories.index(pitfall.category))


def named_axis(names: Collection[str]) -> dict[str, Any]:
    """An axis with a line for each name, from the top. Positions stand in for names, which may repeat."""
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [chart_text(name) for name in names],
        "range": [len(names) - 0.4, -0.5],
        "fixedrange": True,
        "showgrid": False,
        "zeroline": False,
        "automargin": True,
    }


def names_above_rows(figure: "go.Figure") -> None:
    """For a narrow screen: each name of a `named_axis` moves from beside its row to above it, with the row's note."""
    layout = figure.layout
    names = list(layout.yaxis.ticktext)
    notes = layout.yaxis2.ticktext if "yaxis2" in layout else [""] * len(names)
    headings = [
        {"text": f"{name}  <i>{note}</i>", "y": place - 0.5, "x": 0, "xref": "paper", "xanchor": "left"}
        for place, (name, note) in enumerate(zip(names, notes, strict=True))
    ]
    figure.update_layout(
        annotations=[heading | {"showarrow": False, "font": {"size": 11}} for heading in headings],
        height=layout.height + _NAME_HEIGHT * len(names) + MARGIN_HEIGHT,
        margin={"l": 10, "r": 45 if layout.xaxis.range else 10},  # a fixed range has its figures at its end
    )
    figure.update_yaxes(showticklabels=False, range=[len(names) - 0.5, -0.8])
    layout.shapes = [shape for shape in layout.shapes if shape.type == "line"]  # stripes would cross the names
    figure.update_traces(width=0.42, selector={"type": "bar"})
