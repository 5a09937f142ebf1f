"""The labelled functions, one method to a file."""
