Files=None
