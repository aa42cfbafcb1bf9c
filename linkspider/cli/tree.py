"""`linkspider tree`: print the link structure of a checked site."""

import shutil
import sys
from argparse import Namespace

from linkspider.report.formats.log_lines import read_logs
from linkspider.report.formats.tree import LinkTree


def run(arguments: Namespace) -> int:
    width = arguments.width
    if width is None and sys.stdout.isatty():
        width = shutil.get_terminal_size().columns

    for line in LinkTree(read_logs(arguments.folder)).lines(arguments.root, width):
        print(line)
    return 0
