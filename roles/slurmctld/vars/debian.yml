packages: [slurmctld]
