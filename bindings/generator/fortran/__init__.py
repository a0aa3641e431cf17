"""Generates the Fortran bindings, as a layer over the C binding (docs/fortran.md)."""
