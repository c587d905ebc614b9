packages: ["{{ software.packages(node.groups) }}"]
