"""Results as HTML: one self-contained page for a run or a sweep, and the views in notebooks."""
