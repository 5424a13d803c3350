"""One domain's memoised facts: parent, delegation, servers and replies."""
