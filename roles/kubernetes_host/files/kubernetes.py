#!/usr/bin/python3 -IS
"""What deploy runs on the Kubernetes hosts of login brokers."""

import sys

sys.path.append("/usr/local/lib/clustertool-logins")

from clustertool.logins.kubernetes.main import main

main()
