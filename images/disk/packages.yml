# What the installer needs in the image of a node with `boot: disk`: by family, and by family and architecture.
debian: [dosfstools, e2fsprogs, efibootmgr, fdisk, grub2-common, mtools, udev, xfsprogs]
debian-x86_64: [grub-efi-amd64-bin, grub-pc-bin]
debian-aarch64: [grub-efi-arm64-bin]
el: [dosfstools, e2fsprogs, efibootmgr, grub2-tools, mtools, systemd-udev, util-linux, xfsprogs]
el-x86_64: [grub2-efi-x64-modules, grub2-pc-modules]
el-aarch64: [grub2-efi-aa64-modules]
