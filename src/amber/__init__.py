"""AMBER, a genome binner for ancient DNA."""

__version__ = "0.1.0"
