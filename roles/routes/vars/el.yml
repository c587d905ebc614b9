packages: [iproute]
link_up_hook: /etc/NetworkManager/dispatcher.d/60-clustertool-routes
