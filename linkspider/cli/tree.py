"""`linkspider tree`."""

import shutil
import sys
from argparse import Namespace

from linkspider.report.formats.log_lines import read_logs
from linkspider.report.formats.tree import LinkTree


def run(arguments: Namespace) -> int:
    width = arguments.width or (shutil.get_terminal_size().columns if sys.stdout.isatty() else None)
    for line in LinkTree(read_logs(arguments.folder)).lines(arguments.root, width):
        print(line)
    return 0
