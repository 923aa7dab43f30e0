"""The compiled kernels of fastmetric: one module per CPU tier, and the probe that picks one.

They are a package of their own so that Python started in a checkout, where ``fastmetric/``
shadows the installed copy, still finds them.
"""
