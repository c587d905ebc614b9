packages: [dnsmasq, ipxe-bootimgs-x86, ipxe-bootimgs-aarch64, iproute]
image_tools: [squashfs-tools]
web_user: nginx
loaders:
  bios.kpxe: /usr/share/ipxe/undionly.kpxe
  x86_64.efi: /usr/share/ipxe/ipxe-snponly-x86_64.efi
  aarch64.efi: /usr/share/ipxe/arm64-efi/snponly.efi
