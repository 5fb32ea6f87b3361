"""How a frame goes through a network: one file for each input rule."""
