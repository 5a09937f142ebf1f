import pytest

from workbench.io.atomic import replacing


def test_a_new_file_gets_the_permissions_of_any_other_in_its_folder(tmp_path):
    (plain := tmp_path / "plain").touch()
    with replacing(tmp_path / "new.csv") as scratch:
        assert scratch.parent == tmp_path.resolve()  # Windows takes them from the folder
    assert (tmp_path / "new.csv").stat().st_mode == plain.stat().st_mode


def test_a_private_file_is_private_while_it_is_rewritten_and_survives_a_failure(tmp_path):
    (path := tmp_path / "old.csv").write_bytes(b"old")
    path.chmod(0o600)
    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        assert scratch.stat().st_mode == path.stat().st_mode
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old"
