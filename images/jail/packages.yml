# What a jail has beyond the packages of the compute nodes, their compilers and their MPIs.
debian: [apt, build-essential, bzip2, ca-certificates, file, less, pkgconf, rpm, unzip, xz-utils]
el: [bzip2, diffutils, file, findutils, gcc, gcc-c++, less, make, patch, pkgconf, rpm-build, tar, unzip, xz]
