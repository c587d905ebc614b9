# What every image that boots from the network needs, beside the base recipe's.
debian: [curl, iproute2]
el: [curl-minimal, iproute]
