"""What a panel and a figure both show, with no matplotlib and no widgets."""
