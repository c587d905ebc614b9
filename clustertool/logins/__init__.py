"""On-demand logins. This runs on login nodes and in pods: standard library only, Python 3.9 and later."""
