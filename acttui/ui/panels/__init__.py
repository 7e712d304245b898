"""Each panel draws one part of a frame into one area of the screen."""
