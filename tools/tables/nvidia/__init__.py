"""The tables that are read from NVIDIA's own packages."""
