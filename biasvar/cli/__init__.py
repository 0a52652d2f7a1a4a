"""The command line. Its modules import the rest of biasvar only when a command needs it."""

from biasvar.cli.app import console, main, run_script

__all__ = ["console", "main", "run_script"]
