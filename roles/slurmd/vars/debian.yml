# On cgroup v2, slurmd asks systemd for its scope over D-Bus.
packages: [slurmd, dbus]
