"""The steps of tools/refresh."""
