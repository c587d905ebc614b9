# What an instance has beyond the packages of its login node's environment.
debian: [ca-certificates, less, nano, openssh-client, openssh-server, rsync]
el: [hostname, less, nano, openssh-clients, openssh-server, rsync]
