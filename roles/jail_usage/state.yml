files:
  /usr/local/libexec/clustertool/jail-usage: {source: jail_usage.py, mode: "0755"}
