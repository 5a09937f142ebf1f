"""The HTML report, and the script that reproduces a result."""
