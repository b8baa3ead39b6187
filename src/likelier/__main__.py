"""`python -m likelier`."""

from likelier.cli.app import main

main()
