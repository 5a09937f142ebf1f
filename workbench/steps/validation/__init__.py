"""How far a result can be trusted, and its use on new samples."""
