"""A teaching panel: one point, its error ellipse, and its two projections onto a line."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from workbench.data.arrays import Array
from workbench.panels.base import Bounded, Panel
from workbench.plot.drawing.style import INK, MUTED, PALETTE, new_figure, styled


class ObliquePanel(Panel):
    """How the shape of a point's errors decides where MLPCA projects it."""

    entry = "oblique"
    raw_data = ()

    x = Bounded(1.0, -3.0, 5.0)
    y = Bounded(2.5, -2.0, 4.5)
    sd_x = Bounded(1.5, 0.1, 3.0)
    sd_y = Bounded(0.5, 0.1, 3.0)
    correlation = Bounded(0.0, -0.99, 0.99)
    angle = Bounded(30.0, -90.0, 90.0)

    def __init__(self, **settings: Any) -> None:
        traits: dict[str, Any] = self.class_own_traits(sync=True)
        super().__init__(
            data={"ranges": {n: (t.min, t.max) for n, t in traits.items()}}, **settings
        )

    @property
    def projections(self) -> pd.DataFrame:
        """Each method's ``score`` along the line, that score's ``sd``, and the misfit ``chi2``."""
        point, direction, covariance = self._geometry()
        precision, rows = np.linalg.inv(covariance), {}
        for method, weight in {"PCA": np.eye(2), "MLPCA": precision}.items():
            projection = weight @ direction / (direction @ weight @ direction)
            score = point @ projection
            residual = point - score * direction
            variance = projection @ covariance @ projection
            rows[method] = score, np.sqrt(variance), residual @ precision @ residual
        return pd.DataFrame.from_dict(rows, orient="index", columns=["score", "sd", "chi2"])

    @styled
    def figure(self) -> Figure:
        """Draw the present view as a matplotlib figure."""
        point, direction, covariance = self._geometry()
        found = self.projections
        figure = new_figure(6.4, 4.6)
        axes = figure.subplots()
        axes.axline((0, 0), tuple(direction), color=MUTED, label="Model")
        turn = np.linspace(0, 2 * np.pi, 200)
        outline = np.column_stack([np.cos(turn), np.sin(turn)]) @ np.linalg.cholesky(covariance).T
        axes.fill(*(point + outline).T, color=PALETTE[0], alpha=0.2, label="Error ellipse (1 sd)")
        grown = point + np.sqrt(found["chi2"]["MLPCA"]) * outline
        axes.plot(*grown.T, "--", color=PALETTE[0], linewidth=0.8, label="Grown until it touches")
        for method, color, marker in (("PCA", PALETTE[4], "s"), ("MLPCA", PALETTE[0], "o")):
            score, sd, _ = found.loc[method]
            path = np.column_stack([point, score * direction])
            label = f"{method}: {score:.2f} ± {sd:.2f}"
            axes.plot(*path, color=color, marker=marker, markevery=[1], label=label)
        axes.plot(*point, "o", color=INK)
        axes.set(xlim=(-3.5, 5.5), ylim=(-2.5, 5), aspect="equal", xlabel="x", ylabel="y")
        axes.legend(loc="lower right")
        return figure

    def _geometry(self) -> tuple[Array, ...]:
        sd, angle = np.array([self.sd_x, self.sd_y]), np.radians(self.angle)
        covariance = np.outer(sd, sd) * [[1, self.correlation], [self.correlation, 1]]
        return np.array([self.x, self.y]), np.array([np.cos(angle), np.sin(angle)]), covariance


def oblique(**settings: Any) -> ObliquePanel:
    """Show how a point's error ellipse steers its maximum likelihood projection onto a line.

    Drag the point, the ellipse's handles or the line, and compare with PCA's right angle.

    Parameters
    ----------
    **settings
        ``x`` and ``y``, the measured point; ``sd_x``, ``sd_y`` and ``correlation``, its errors;
        ``angle``, the line's direction in degrees.

    Returns
    -------
    ObliquePanel
        A widget on which each setting can be read and set, with the table ``projections``.

    See Also
    --------
    workbench.mlpca : Projects every sample in this way.

    References
    ----------
    .. [1] Wentzell, Andrews, Hamilton, Faber and Kowalski (1997). Maximum likelihood principal
       component analysis. Journal of Chemometrics 11, 339–366.

    Examples
    --------
    >>> import workbench as wb
    >>> panel = wb.panels.oblique(sd_x=1.5, sd_y=0.5, angle=30)
    >>> panel.projections["sd"].round(2).to_dict()
    {'PCA': 1.32, 'MLPCA': 0.87}
    """
    return ObliquePanel(**settings)
