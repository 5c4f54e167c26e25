import time

from pool_assets.project import progress


def test_lasting_work_is_logged_when_no_terminal_shows_its_bar(monkeypatch, capsys):
    monkeypatch.setattr(progress, "LOG_EVERY_S", 0)
    records = []
    with progress.forwarding_logs(records.append):
        list(progress.progress_bar(range(3), "Quick"))
        with progress.progress_bar(None, "Scanning", total=4) as bar:
            time.sleep(0.6)
            bar.update()
    assert records[-1].getMessage().split()[:3] == ["Scanning:", "25%", "1/4"]
    assert not capsys.readouterr().err.strip()
