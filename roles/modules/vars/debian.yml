lmod: lmod
lmod_startup: [/etc/profile.d/lmod.sh]
