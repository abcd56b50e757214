"""Leaving only the walker in a user's masks, since alignment crops to every pixel that is not black."""
