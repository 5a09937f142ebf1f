"""Steps for peak tables that have pooled quality-control (QC) samples."""
