"""What numbers are while a program runs."""

import numpy as np

Array = np.ndarray
"""A tensor or a vector. It also stands for a scalar, since a NumPy scalar behaves as an array of rank 0."""

Number = np.number | np.bool_ | int | float
"""One element, where it is surely not an array."""
