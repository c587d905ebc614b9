#!/bin/sh
# Without a database, which Debian doesn't make, even a query of an RPM file prints errors.
exec rpm --initdb
