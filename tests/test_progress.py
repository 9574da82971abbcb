import time

from resurvey import progress
from resurvey.progress import reporting, with_progress


def said_until(capsys, words):
    said, deadline = "", time.monotonic() + 20
    while words not in said and time.monotonic() < deadline:
        time.sleep(0.01)
        said += capsys.readouterr().err
    return said


def test_a_long_job_names_itself_and_its_outermost_loop(capsys, monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0.01)
    with reporting("fit-1-clay"):
        assert "fit-1-clay, after" in said_until(capsys, ": working")
        folds, inner = with_progress("abcd", 4, "fold"), with_progress("xy", 2, "tile")
        assert (next(folds), next(inner), next(folds)) == ("a", "x", "b")
        said = said_until(capsys, "fold 2 of 4")
        assert "fold 2 of 4, about" in said and "tile" not in said
        assert (list(inner), list(folds)) == (["y"], ["c", "d"])


def test_a_short_job_says_nothing(capsys):
    with reporting("stack"):
        assert list(with_progress(range(3), 3, "tile")) == [0, 1, 2]
    assert not capsys.readouterr().err
