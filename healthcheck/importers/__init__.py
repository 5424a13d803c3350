"""A registry's own files: domain lists, zones and AS names."""
