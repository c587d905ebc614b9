lmod: Lmod
lmod_startup:
  - /etc/profile.d/00-modulepath.sh
  - /etc/profile.d/00-modulepath.csh
  - /usr/share/lmod/lmod/init/profile
  - /usr/share/lmod/lmod/init/cshrc
