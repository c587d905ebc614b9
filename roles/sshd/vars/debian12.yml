penalties: absent
