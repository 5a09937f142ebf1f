"""Draw the picture at the top of docs/find-groups/clusters.md."""

import io
from pathlib import Path

from PIL import Image

import workbench as wb
from workbench.plot.drawing.style import png

found = wb.cluster(wb.scale(wb.examples.load("wine")))
figures = wb.plot.scores(found), wb.plot.feature_boxes(wb.rank_features(found, "cluster"))
left, right = (Image.open(io.BytesIO(png(figure, dpi=110))) for figure in figures)
both = Image.new("RGB", (left.width + right.width, max(left.height, right.height)), "white")
both.paste(left)
both.paste(right, (left.width, (both.height - right.height) // 2))
both.quantize(128).save(Path(__file__).with_suffix(".png"), optimize=True)
