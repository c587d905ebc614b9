files: {}
