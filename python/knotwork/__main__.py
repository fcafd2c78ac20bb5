"""``python -m knotwork info`` and ``python -m knotwork check``."""

import argparse
import sys

from knotwork import show_config
from knotwork._check import check


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m knotwork")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show the build, the threads and the GPUs")
    commands.add_parser("check", help="compare every kernel here with the reference strategy")
    if parser.parse_args().command == "info":
        show_config()
        return 0
    return 0 if check() else 1


if __name__ == "__main__":
    sys.exit(main())
