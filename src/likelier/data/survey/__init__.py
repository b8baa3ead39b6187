"""Which columns may show an experiment's design: its dates, and what was assigned."""
