"""Numbers: exact rationals, intervals, Arb, and the functions of one variable."""
