import os

import pytest

os.environ["LANGSMITH_TRACING_V2"] = "false"  # which outranks LangSmith's other switches


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("VECSTORE_CONFIG", raising=False)
