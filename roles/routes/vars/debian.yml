packages: [iproute2]
link_up_hook: /etc/network/if-up.d/clustertool-routes
