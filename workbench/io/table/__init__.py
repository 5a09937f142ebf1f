"""From a grid of cells to measurements, labels and uncertainties."""
