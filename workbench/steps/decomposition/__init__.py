"""Models that split a table into scores and loadings."""
