mode: "0600"
