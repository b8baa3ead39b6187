"""Bayesian A/B testing: which variant to ship, how sure that is, and what a mistake would cost."""

import lazy_loader

__version__ = "0.1.0"
# The names are in __init__.pyi. Each loads on first use, so no command waits for another's imports.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
