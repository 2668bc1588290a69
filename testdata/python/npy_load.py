"""Prints the last row of a NumPy file."""

import sys

import numpy as np

print(np.load(sys.argv[1])[-1].tolist())
