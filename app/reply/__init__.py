"""Writing the reply: `guided` or `small` sets it up, and the rest cleans, checks and releases its text."""
