penalties: true
