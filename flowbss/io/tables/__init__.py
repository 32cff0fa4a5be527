"""Tables of numbers as recordings: their files, the dialects of text, and their time columns."""
