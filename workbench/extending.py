"""What a step of your own is built from. ``docs/reference/extending.md`` shows how."""

from workbench.data.checks import name_cells as name_cells
from workbench.data.history.registry import Choice as Choice
from workbench.data.history.runner import call_step as call_step
from workbench.data.history.runner import run as run
from workbench.data.history.step import Addition as Addition
from workbench.data.history.step import Diagnostic as Diagnostic
from workbench.data.history.step import ErrorModel as ErrorModel
from workbench.data.history.step import LinearView as LinearView
from workbench.data.history.step import Model as Model
from workbench.data.history.step import Transform as Transform
from workbench.data.uncertainty.linear_maps import Diagonal as Diagonal
from workbench.data.uncertainty.linear_maps import RankOne as RankOne
from workbench.data.uncertainty.linear_maps import Shared as Shared
