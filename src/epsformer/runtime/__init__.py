"""Forward passes. Each works from the weights alone."""
