suite: trixie
