"""Drawing on a grid of character cells. No Textual, so reports can use it too."""
