"""The features that set groups apart, as two figures and a table."""

import base64
import html

import ipywidgets as widgets
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

import workbench as wb
from workbench.plot.drawing.style import png
from workbench.views.phrases import in_words
from workbench.views.ranking import feature_names, top_features

MOST_LISTED = 50
COLUMNS = {
    "rank": "Rank",
    "highest_in": "Highest in",
    "effect": "Effect (Cliff's delta)",
    "fold_change": "Fold change",
    "stability": "Share of resamples at the top",
}


class RankingView(widgets.HTML):
    """Stands where a panel does, for a result of ``rank_features``."""

    entry = "ranking"

    def __init__(self, ranked: xr.Dataset) -> None:
        self.dataset = ranked
        figures = {"Ranked features": self.figure(), "Box plots": wb.plot.feature_boxes(ranked)}
        images = "".join(
            f'<img alt="{name}" src="data:image/png;base64,{_encoded(figure, 150)}">'
            for name, figure in figures.items()
        )
        table = _table(ranked, MOST_LISTED).to_html(index=False, border=0)
        whole = html.escape(f"The download has all {ranked.sizes['feature']:,} features.")
        value = (
            f'{images}<div class="wb-x-table mathjax_ignore tex2jax_ignore">{table}</div>{whole}'
        )
        super().__init__(value, _dom_classes=["wb-x-ranking"])

    def figure(self) -> Figure:
        return wb.plot.feature_ranking(self.dataset)

    def picture(self) -> str:
        return _encoded(self.figure(), 80)


def _table(ranked: xr.Dataset, top: int) -> pd.DataFrame:
    """Return the best features, in words for a reader."""
    best = ranked.isel(feature=top_features(ranked, top))
    cells = {t: [in_words(c, 3) for c in best[name].values] for name, t in COLUMNS.items()}
    return pd.DataFrame({"Rank": cells["Rank"], "Feature": feature_names(best)} | cells)


def _encoded(figure: Figure, dpi: int) -> str:
    return base64.b64encode(png(figure, dpi=dpi)).decode("ascii")
