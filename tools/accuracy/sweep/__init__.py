"""The sweep over real GPU packages and programs that tools/accuracy/packages runs."""
