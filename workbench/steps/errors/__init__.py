"""Steps that declare or estimate the measurement errors."""
