"""Generates the headers and entry points of every binary interface from the API table (docs/bindings.md)."""
