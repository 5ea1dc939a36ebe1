"""Models in the formats of other tools.

Each export keeps every block and rounds the residual stream after every sublayer, as the
certificate assumes. Importing this package, or any ``to_*`` function, loads no optional library.
"""
