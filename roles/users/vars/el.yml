packages: [shadow-utils]
