"""Finding clusters, and the features that set groups apart."""
