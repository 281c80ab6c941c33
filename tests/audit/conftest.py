from pathlib import Path

import pytest

from orpheus.audit import audit


@pytest.fixture
def audited(tmp_path, monkeypatch):
    """Audits a text, saved under this name in an empty working directory."""
    monkeypatch.chdir(tmp_path)

    def run(name, text, **options):
        Path(name).write_text(text)
        return audit(name, mend=False, **options)

    return run
