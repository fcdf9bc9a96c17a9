"""The image toolbox: grey 2-D arrays in, float32 arrays out, points as (x, y).

Filters keep the units that they are given. Methods that have a threshold or count grey levels expect [0, 1],
and read uint8 and uint16 as fractions of white.
"""

import lazy_loader

# The names in __init__.pyi load on first use, so that reading a file does not import Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
