from browser_support import browser, lab, show

__all__ = ["browser", "lab", "show"]
