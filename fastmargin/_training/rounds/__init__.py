"""The kinds of round that a Session can be given, one a file. Each extends `PlainRound`."""
