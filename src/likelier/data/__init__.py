"""Files and data frames, reduced to summaries."""
