bashrc: /etc/bashrc
zshenv: /etc/zshenv
cshrc: /etc/profile.d/zz-clustertool.csh
