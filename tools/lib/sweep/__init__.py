"""The sweep over real GPU packages and programs that tools/check-packages runs."""
