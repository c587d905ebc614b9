manager: NetworkManager
service: NetworkManager
packages: [iproute, NetworkManager]
bring_up: nmcli --wait 30 connection up "clustertool-$link"
