# The unit of SSSD 2.10 sets this mode at every start. The group is root.
mode: "0640"
