import joblib
import pytest

from workbench.data import repeats


def draw(item, rng):
    return item, rng.random()


def test_the_answer_does_not_depend_on_the_workers():
    alone = repeats.repeat(draw, range(6), seed=1, label="draws")
    with joblib.parallel_config(backend="threading", n_jobs=2):
        assert repeats.repeat(draw, range(6), seed=1, label="draws") == alone
    assert len({number for _, number in alone}) == 6


def test_only_a_long_outer_call_shows_a_bar(monkeypatch, capsys):
    with repeats.progress("quick", 2) as advance:
        advance()
    monkeypatch.setattr(repeats, "QUIET_SECONDS", -1)
    with repeats.progress("outer", 2) as advance, repeats.progress("inner", 2) as inner:
        inner()
        advance()
    shown = capsys.readouterr().err
    assert "outer" in shown and "inner" not in shown and "quick" not in shown


def test_a_listener_can_cancel():
    def cancel(label, done, total):
        raise KeyboardInterrupt(f"{label} {done}/{total}")

    token = repeats.listener.set(cancel)
    with pytest.raises(KeyboardInterrupt, match=r"draws 1\.0/5"):
        repeats.repeat(draw, range(5), seed=0, label="draws")
    repeats.listener.reset(token)
