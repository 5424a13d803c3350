"""Whether each server can be reached, and how far apart they are."""
