"""Pickles that no ordinary object gives."""


class Call:
    """Pickles as a call of a function with a tuple of arguments, and then perhaps a state."""

    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced
