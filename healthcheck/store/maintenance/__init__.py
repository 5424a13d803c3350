"""Work that spans repositories: the life of a run, retention, copying, and the reuse of a set's name."""
