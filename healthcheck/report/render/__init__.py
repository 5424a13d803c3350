"""Reports as text, as tables and as HTML."""
