from .compare_panel import compare as compare
from .components_panel import components as components
from .errors_panel import errors as errors
from .oblique_panel import oblique as oblique
from .predictions_panel import predictions as predictions
from .ridge_panel import ridge as ridge
from .scores_panel import scores as scores
