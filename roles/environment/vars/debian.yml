bashrc: /etc/bash.bashrc
zshenv: /etc/zsh/zshenv
cshrc: /etc/csh/cshrc.d/zz-clustertool.csh
