packages: ["{{ distro.packages }}"]
files:
  /usr/local/libexec/clustertool/routes: {source: routes, mode: "0755"}
  /etc/clustertool/routes:
    content: "{{ network.routes(node.addresses) }}"
    reload: clustertool-routes
    guard: true
  /etc/systemd/system/clustertool-routes.service:
    source: clustertool-routes.service
    restart: clustertool-routes
    guard: true
  "{{ distro.link_up_hook }}": {source: link-up, mode: "0755"}
services: {clustertool-routes: running}
checks:
  routes are in place:
    command: /usr/local/libexec/clustertool/routes check
    fix: /usr/local/libexec/clustertool/routes load
