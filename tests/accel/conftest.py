import pytest

from fastmargin import accel
from fastmargin.accel import _ledger


@pytest.fixture
def fresh_ledger(monkeypatch, tmp_path):
    monkeypatch.setattr(_ledger, "_totals", {})
    monkeypatch.setattr(_ledger, "workers_folder", tmp_path / _ledger.workers_folder.name)
    yield
    accel.uninstall()
