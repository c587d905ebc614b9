packages: [dnsmasq-base, ipxe, iproute2]
web_user: www-data
loaders:
  bios.kpxe: /usr/lib/ipxe/undionly.kpxe
  x86_64.efi: /usr/lib/ipxe/snponly.efi
  aarch64.efi: /usr/lib/ipxe/ipxe-arm64.efi
