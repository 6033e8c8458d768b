"""Holding whole conversations with a server, and finding the faults in its replies."""
