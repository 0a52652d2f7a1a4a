"""Run the command line as ``python -m biasvar``."""

from biasvar.cli import console

if __name__ == "__main__":
    console()
