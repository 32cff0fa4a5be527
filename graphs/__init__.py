"""The graphs that ship with flowbss. The folder of each one is its kind."""
