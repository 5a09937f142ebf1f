"""Projection pursuit: views of a cloud whose kurtosis or skewness is extreme."""
