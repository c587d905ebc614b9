#!/usr/bin/python3 -BIS
"""Collects launch records from Slurm's accounting."""

import sys

sys.path.append("/usr/local/lib/clustertool-usage")

from clustertool.usage.keeper import main

main()
