"""Replies of a model of a billion weights or more: one pass, guided by what has been read in the message."""
