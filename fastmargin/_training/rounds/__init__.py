"""The kinds of round that a Session can be given, which extend `PlainRound`, and their rules."""
