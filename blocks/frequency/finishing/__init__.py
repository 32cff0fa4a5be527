"""The steps after separation: the sources' scale and order, and what is left between them."""
