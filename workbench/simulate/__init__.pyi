from .clusters import few_samples as few_samples
from .clusters import hidden_clusters as hidden_clusters
from .grid import triangle_grid as triangle_grid
from .mixing import mixtures as mixtures
from .noisy import hard as hard
from .noisy import line as line
from .noisy import tiny as tiny
from .noisy import triangle as triangle
