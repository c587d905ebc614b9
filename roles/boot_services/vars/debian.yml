packages: [dnsmasq-base, ipxe, iproute2]
image_tools: [mmdebstrap, squashfs-tools, debian-archive-keyring]
web_user: www-data
loaders:
  bios.kpxe: /usr/lib/ipxe/undionly.kpxe
  x86_64.efi: /usr/lib/ipxe/snponly.efi
  aarch64.efi: /usr/lib/ipxe/ipxe-arm64.efi
