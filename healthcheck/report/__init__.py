"""Folds over results: statistics, fix lists, differences and exports."""
