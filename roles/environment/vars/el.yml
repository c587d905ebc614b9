bashrc: /etc/bashrc
zshenv: /etc/zshenv
csh_folder: /etc/profile.d
profile_resets_path: false
all_shells_read_profile_d: true
login_paths: {}
