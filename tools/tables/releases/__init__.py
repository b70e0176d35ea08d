"""releases.toml: the packages that decide which torch and CUDA are installed."""
