"""Offline tests of what tools/refresh decides and writes."""
