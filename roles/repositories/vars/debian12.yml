suite: bookworm
