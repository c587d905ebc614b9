#!/usr/bin/python3 -IS
"""What `clustertool jail` starts through sudo."""

import sys

sys.path.append("/usr/local/lib/clustertool-jail")

from clustertool.jails.server import main

main()
