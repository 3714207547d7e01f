#!/usr/bin/env python3
"""Prints a file of little-endian 16-bit values as the body of a C array."""

import struct
import sys
from pathlib import Path

for (value,) in struct.iter_unpack("<H", Path(sys.argv[1]).read_bytes()):
    print(f"{value},")
