"""Reading, saving and exporting."""
