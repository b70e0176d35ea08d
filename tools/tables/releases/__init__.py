"""The parts of tools/tables/release-rows."""
