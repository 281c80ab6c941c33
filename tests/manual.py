"""The manual's code blocks, and a way to run them."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [text for language, text in found if language in languages]


def run_shell(block, folder, edits, environment):
    """Run a block as it is printed, but for `edits`, which make it take seconds."""
    script = block.replace("\\\n", " ")
    for old, new in edits.items():
        script = re.sub(old, new, script)
    options = {"cwd": folder, "env": environment, "capture_output": True, "text": True}
    done = subprocess.run(["sh", "-exc", script], **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
