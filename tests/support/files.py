"""Writes and reads folders of test files."""

import subprocess


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def links(*hrefs):
    """Return HTML with one link on each line."""
    return "".join(f'<a href="{href}">link</a>\n' for href in hrefs)


def git(folder, *words, patch=None):
    subprocess.run(["git", "-c", "core.autocrlf=false", *words], cwd=folder, input=patch, check=True)
