"""The `likelier` command, and how it ends."""

import signal
import sys


def main() -> None:
    """Run the command. An interruption ends it quietly, and removes what it had copied."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        from likelier.cli.app import run  # noqa: PLC0415 - Ctrl-C may come while it loads

        run()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


if __name__ == "__main__":
    main()
