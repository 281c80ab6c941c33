"""The manual's code blocks, and a way to follow a page as its reader would."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
_FILE_NAME = re.compile(r"(?:#|//) (\w+\.\w+)(?:,.*)?\n")
_EXIT_STATUS = re.compile(r"^(.*?) +# exits with (\d)$", re.MULTILINE)


def all_blocks(page, wanted=lambda heading: True):
    """Those of the sections whose `##` headings are wanted. The page's title heads the first."""
    sections = re.split(r"^## ", page.read_text(), flags=re.MULTILINE)
    text = "".join(each for each in sections if wanted(each.partition("\n")[0]))
    return re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def blocks(page, *languages):
    return [text for language, text in all_blocks(page) if language in languages]


def run_shell(block, folder, edits, environment):
    """Run a block as it is printed, but for `edits`, which make it take seconds."""
    script = _EXIT_STATUS.sub(r"\1\n# exits with \2", re.sub(r" *\\\n *", " ", block))
    for old, new in edits.items():
        script = re.sub(old, new, script)
    script = re.sub(r"\n# exits with (\d)", r" && exit 9 || test $? = \1", script)
    options = {"cwd": folder, "env": environment, "capture_output": True, "text": True}
    done = subprocess.run(["sh", "-exc", script], **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def follow(page, folder, edits, environment, wanted=lambda heading: True):
    """Save each block that names a file, run each shell and Python block, and give the output."""
    output = ""
    for language, text in all_blocks(page, wanted):
        named = _FILE_NAME.match(text)
        if language == "sh":
            output += run_shell(text, folder, edits, environment)
        elif named or language == "python":
            path = folder / (named[1] if named else "example.py")
            for old, new in edits.items():
                text = re.sub(old, new, text)
            path.write_text(text)
            if language == "python":
                output += run_shell(f"python {path.name}", folder, edits, environment)
    return output
