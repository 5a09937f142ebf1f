"""Work the explorer's widgets from Python, as a user's clicks would."""

import pytest

import workbench as wb


@pytest.fixture
def explore(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    opened = []

    def explore(*arguments, **choices):
        opened.append(wb.explore(*arguments, **choices))
        assert not opened[-1].error
        return opened[-1]

    yield explore
    for app in opened:
        app.close()


def control(app, name):
    """Find a widget by its caption, as a user would."""
    boxes = [app]
    for box in boxes:
        boxes.extend(getattr(box, "children", ()))
    captions = ("description", "label", "placeholder")
    for key in captions:
        for widget in boxes:
            if getattr(widget, key, None) == name:
                return widget
    raise LookupError(name)


def fetch(app, label):
    button, parcels = control(app, label), []
    button.observe(lambda change: parcels.append(change.new), "parcel")
    button.requests += 1
    return parcels[0]


def download(app, name):
    assert not app.error
    control(app, "File").value = name
    parcel = fetch(app, "Download")
    assert not app.error
    return parcel["bytes"]


def upload(app, label, name, content):
    button = control(app, label)
    piece = {"name": name, "size": len(content), "start": 0, "bytes": content}
    button.piece = piece | {"serial": button.received + 1}
    return app.error


def pick(app, column, role):
    """Give a column of the preview another role."""
    assert not app.error
    table = app._preview._table
    place = [each["name"] for each in table.columns].index(column)
    assert role in dict(table.columns[place]["roles"])
    table.picked = {"place": place, "role": role, "serial": table.picked.get("serial", 0) + 1}
    assert not app.error
