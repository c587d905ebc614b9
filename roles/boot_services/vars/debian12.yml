loaders:
  bios.kpxe: /usr/lib/ipxe/undionly.kpxe
  x86_64.efi: /usr/lib/ipxe/snponly.efi
