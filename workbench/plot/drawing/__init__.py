"""The drawing tools that the families of figures share."""
