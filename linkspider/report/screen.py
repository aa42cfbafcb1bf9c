"""Lines for the terminal, styled if it is one."""

import sys

from linkspider.core.text import make_printable

Line = tuple[str, str]  # its text, and its style on a terminal


def show(lines: list[Line]) -> None:
    if not sys.stdout.isatty():
        encoding = sys.stdout.encoding or "utf-8"
        text = "\n".join(make_printable(text) for text, _ in lines)
        text = text.replace("##[", "##%5B")  # anywhere in a line, CI runners take that for a command
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(soft_wrap=True)
    for text, style in lines:
        console.print(Text(make_printable(text), style))
