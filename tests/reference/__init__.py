"""Each algorithm in plain Python: short, slow and plainly right."""
