"""Pictures and pages: drawings of graphs, plots, reports, and what notebooks show."""
