files:
  # A kernel upgrade writes GRUB's menu anew, from this.
  /etc/default/grub.d/clustertool.cfg:
    content: |
      # Managed by clustertool.
      GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX {{ node.kernel_args | join(' ') }}"
    # The installer's menu names its arguments, which spares the first boot this.
    run: >-
      [ ! -e /boot/grub/grub.cfg ] ||
      { [ -e /etc/default/grub.d/clustertool.cfg ] &&
      grep -qxF {{ ('# kernel_args: ' ~ node.kernel_args | join(' ')) | quote }} /boot/grub/grub.cfg; } ||
      update-grub
