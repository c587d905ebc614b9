bashrc: /etc/bash.bashrc
zshenv: /etc/zsh/zshenv
csh_folder: /etc/csh/cshrc.d
profile_resets_path: true
# Only /etc/profile reads /etc/profile.d, and only it lengthens the PATH that sshd gives.
all_shells_read_profile_d: false
login_paths: {"/usr/local/bin:/usr/bin:/bin:/usr/games": "/usr/local/bin:/usr/bin:/bin:/usr/local/games:/usr/games"}
