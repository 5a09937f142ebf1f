"""Maximum likelihood PCA. ``fitting.fit`` and ``scoring.score`` are the ways in."""
