"""Where the facts come from: PyPI, conda-forge, and the product's own reader."""
