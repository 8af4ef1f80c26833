load=None
