packages: ["{{ distro.packages }}"]
files:
  /etc/c3.conf: {template: c3.conf.j2}
  /usr/local/lib/c3:
    python:
      - [clustertool.c3, clustertool.errors, clustertool.fanout]
      - [clustertool.model.problems, clustertool.model.ranges, clustertool.model.selection]
      - [clustertool.node.copying, clustertool.node.helper, clustertool.node.trees]
    # Users cannot write the bytecode themselves. A newer wire.py makes clients leave the old holders.
    run: >-
      cd /usr/local/lib/c3 || exit 0;
      find . -name __pycache__ -prune -exec rm -r {} +;
      [ ! -e clustertool/fanout/wire.py ] ||
      { touch clustertool/fanout/wire.py && umask 022 && python3 -I -m compileall -q .; }
  /usr/local/bin/cexec: {source: cexec, mode: "0755"}
  "/usr/local/bin/{{ item }}":
    link: cexec
    each: "['cexecs', 'cget', 'ckill', 'clist', 'cname', 'cnum', 'cpush', 'crm', 'cshutdown']"
