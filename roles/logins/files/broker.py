#!/usr/bin/python3 -IS
"""What a broker's unit runs, and what `clustertool logins` calls."""

import sys

sys.path.append("/usr/local/lib/clustertool-logins")

from clustertool.logins.main import main

main()
