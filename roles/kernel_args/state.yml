files:
  # A kernel upgrade writes GRUB's menu anew, from this.
  /etc/default/grub.d/clustertool.cfg:
    content: |
      # Managed by clustertool.
      GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX {{ node.kernel_args | join(' ') }}"
    run: "[ ! -e /boot/grub/grub.cfg ] || update-grub"
