"""Running a script on a page in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

_CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
_CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-sync",
    "--dump-dom",
    "--disable-component-update",
    "--window-size=700,900",
]

requires_chromium = pytest.mark.skipif(not _CHROMIUM, reason="needs Chromium")


def load_page_state(page, directory):
    """Open the HTML `page`, whose script replaces the body's text by JSON, and return that parsed."""
    path = directory / "report.html"
    path.write_bytes(page)
    command = [_CHROMIUM, *_CHROMIUM_FLAGS, f"--user-data-dir={directory / 'profile'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")
    process = subprocess.run(
        [*command, path.as_uri()], capture_output=True, encoding="utf-8", timeout=60, check=True
    )
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", process.stdout, re.DOTALL)[1]))
