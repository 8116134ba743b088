"""Every failure and alert reaches each URL once, however late."""

import os
import time

import apprise
import polars as pl
import pytest
from homes import random_walks
from small import LAST_DAY, NIGHTS, SETTINGS
from webhook import SECRET, webhook_fixture  # noqa: F401

from eigenmart.cli.status import read_status
from eigenmart.errors import UserError
from eigenmart.flows.journaling import journaled
from eigenmart.tasks import notify
from eigenmart.warehouse import drafts, journal


@pytest.fixture
def calm(home):
    """Built up to the eve of a jump in coherence. Returns the days."""
    bars = random_walks([f"S{n}" for n in range(12)], 420, correlation=0.05)
    days = bars["date"].unique().sort()
    swing = pl.col("date").is_in(days[-9:].gather_every(2).implode())
    home.write("prices.csv", bars.with_columns(close=pl.when(swing).then(pl.col("close") * 0.9).otherwise("close")))
    home.settings(SETTINGS).run(days[-10])
    return days


def n_jump_messages(home, webhook):
    started = home.sql("select max(started_on) from coherence_alerts where kind = 'jump'").item()
    return sum(f"u: jump in all on {started}" in message["message"] for message in webhook)


@pytest.mark.slow
def test_an_alert_is_sent_once_and_a_failed_delivery_leaks_no_secret(home, calm, webhook, monkeypatch, capsys, caplog):
    home.run(calm[-2])
    home.run()
    assert home.sql("select max(started_on) from coherence_alerts where kind = 'jump'").item() > calm[-10]
    assert n_jump_messages(home, webhook) == 1

    monkeypatch.setenv("EIGENMART_NOTIFY_URLS", f"{webhook.url}-wrong nonsense://{SECRET}")
    caplog.set_level("DEBUG")
    with pytest.raises(UserError):
        home.run(calm[0])
    printed = capsys.readouterr()
    assert "No message reached URL number 1, 2" in printed.err
    assert SECRET not in printed.out + printed.err + caplog.text
    assert not [file for file in home.path.rglob("*") if file.is_file() and SECRET.encode() in file.read_bytes()]


@pytest.mark.slow
def test_an_alert_outlasts_a_failed_release_and_a_service_that_is_down(home, calm, webhook, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(drafts, "checksum", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            home.run(calm[-2])
    assert webhook.titles == ["Eigenmart: run 2 failed"]

    webhook.refusals[SECRET] = 1000
    assert home.night(calm[-2]).error == "No message reached URL number 1 in EIGENMART_NOTIFY_URLS."
    assert not read_status(home.path, calm[-2])[1]
    webhook.refusals.clear()
    assert [home.night().error, home.night().error] == [None, None]
    assert n_jump_messages(home, webhook) == 1
    assert home.sql("select status, error like 'No message%' from runs where run_id = 3").row(0) == ("partial", True)


@pytest.mark.slow
def test_a_message_is_retried_for_the_url_that_failed_and_for_no_other(built, webhook, monkeypatch, retry_waits):
    monkeypatch.setenv("EIGENMART_NOTIFY_URLS", f"{webhook.url.replace(SECRET, 'flaky')} nonsense://host {webhook.url}")
    webhook.refusals["flaky"] = 2
    (built.path / "prices.csv").unlink()
    with pytest.raises(UserError, match="does not exist"):
        built.run()
    assert ([message["path"] for message in webhook], retry_waits) == (["flaky", SECRET], [2, 10])


def test_the_outbox_keeps_order_and_forgets_after_a_month(tmp_path, webhook, monkeypatch):
    monkeypatch.setenv("EIGENMART_NOTIFY_URLS", f"{webhook.url.replace(SECRET, 'flaky')} {webhook.url}")
    for number, age_days in ((8, 31), (9, 2), (10, 1)):
        notify.post(tmp_path, str(number), notify.Message(str(number), "text", time.time() - age_days * 86_400))
    webhook.refusals["flaky"] = 1
    assert [notify.send_outbox(tmp_path) for _ in range(3)] == [[1], [], []]
    assert [(m["path"], m["title"]) for m in webhook] == [
        (SECRET, "9"),
        (SECRET, "10"),
        ("flaky", "9"),
        ("flaky", "10"),
    ]
    assert not list(tmp_path.rglob("*.json"))


@pytest.mark.parametrize(
    ("url", "most"), [("discord://1234567890/abcdefghijklmnop", 2000), ("pover://user@token", 1024)]
)
def test_a_long_message_is_split_into_parts_that_the_service_takes(monkeypatch, url, most):
    parts = []
    service = type(apprise.Apprise.instantiate(url))
    monkeypatch.setattr(service, "send", lambda self, body, **_: parts.append(body) or True)
    monkeypatch.setenv("EIGENMART_NOTIFY_URLS", url)
    lines = [f"us: jump in basket{n} on 2024-03-01" for n in range(200)]
    assert notify.send(notify.Message("Alerts", "\n".join(lines))) == []
    assert max(map(len, parts)) <= most
    assert "".join("".join(parts).replace("\\", "").split()) == "".join("".join(lines).split())


@pytest.mark.slow
def test_the_next_run_tells_of_one_that_was_killed(built, webhook):
    journal.record(built.path, journal.Entry(4, journal.now(), None, "0"))
    with journaled(built.path, None):
        pass
    assert [(m["title"], "was killed" in m["message"]) for m in webhook] == [("Eigenmart: run 4 failed", True)]


@pytest.mark.slow
def test_settings_that_have_vanished_are_a_failed_run(built, webhook):
    (built.path / "eigenmart.toml").unlink()
    with pytest.raises(UserError, match="There is no"):
        built.run(NIGHTS[-1])
    assert "FAILED" in read_status(built.path, LAST_DAY)[0]
    assert webhook.titles == ["Eigenmart: run 4 failed"]


def test_a_run_in_a_folder_that_is_no_home_leaves_nothing_there(home, webhook):
    with pytest.raises(UserError, match="There is no"):
        home.run()
    assert (os.listdir(home.path), webhook.titles) == ([], ["Eigenmart: a run could not start"])  # noqa: PTH208
