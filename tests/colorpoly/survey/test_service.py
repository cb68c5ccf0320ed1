import gzip
import json
import shutil
import struct
import time
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from colorpoly.errors import InputError
from colorpoly.release import read_release
from colorpoly.scoring import head_rows, survey_grids
from colorpoly.sessions import read_sessions, select_usable, simulate_rows
from colorpoly.survey import dump_sessions
from colorpoly.survey.server import serve_release
from colorpoly.survey.store import Store
from tests.support.machine import FIXTURES
from tests.support.service import lost_answers, service, submission, submit_through_a_kill

RELEASE = FIXTURES / "models-js"
(ROW,) = simulate_rows(1, seed=4, unusable=0)
BODY = submission(ROW)


def fetch(url, path, body=None, headers=(), method=None):
    content = body if body is None or isinstance(body, bytes) else json.dumps(body)
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        connection.request(method or ("GET" if body is None else "POST"), path, content, dict(headers))
        response = connection.getresponse()
        response.content = response.read()
    return response


def call(url, path, body=None):
    response = fetch(url, path, body)
    assert response.status == 200, response.content
    return json.loads(response.content)


def new_survey(url, prefix=""):
    """Its path. With no client time, the same picks make another survey."""
    return f"{prefix}/survey/{call(url, f'{prefix}/survey', {'payload': BODY['payload']})['id']}"


def dumped(database, tmp_path, survey_id):
    dump_sessions(database, tmp_path / "dump.json")
    sessions = read_sessions(tmp_path / "dump.json")
    return sessions.take([sessions.ids.index(survey_id)])


@pytest.mark.parametrize("metadata", [{"client_submitted_at": 1_600_000_000_999}, {}, None])
def test_a_stored_session_gives_training_the_bits_that_were_served(url, database, tmp_path, metadata):
    before = int(time.time())
    reply = call(url, "/survey", BODY | {"metadata": metadata})
    session = dumped(database, tmp_path, reply["id"])
    rows = head_rows(session, survey_grids(read_release(RELEASE)))
    assert reply["features"] == {head: row[0].tolist() for head, row in rows.items()}
    assert [len(reply["features"][head]) for head in ("gender", "age", "mood")] == [477, 475, 475]
    assert session.time[0] == 1_600_000_000 if metadata else before <= session.time[0] <= time.time()


def test_picks_can_be_replaced_until_there_is_an_answer(url, database, tmp_path):
    def body(position, time):
        payload = BODY["payload"] | {
            "valg": f"{ROW[6][:20]}{position}",
            "final": BODY["payload"]["r2"][position],
        }
        return {"payload": payload, "metadata": {"client_submitted_at": time}}

    def last_pick():
        return dumped(database, tmp_path, first["id"]).picks[0, -1]

    first = call(url, "/survey", body(0, 1e12))
    path = f"/survey/{first['id']}"
    second = call(url, path, body(1, 2e12))
    assert second == call(url, path, body(1, 2e12))
    assert second == call(url, "/survey", body(1, 2e12)) | {"id": first["id"]}
    call(url, "/survey", body(0, 1e12))  # a copy of the first request, which was held up
    (other,) = simulate_rows(1, seed=5, unusable=0)
    refused = [body(2, 1.5e12), submission(other) | {"metadata": {"client_submitted_at": 3e12}}]
    assert [fetch(url, path, each).status for each in refused] == [409, 409]
    assert fetch(url, "/survey/unknown", body(2, 3e12)).status == 404
    call(url, f"{path}/mood", {"pred_value": 30, "confirmed_value": 0})
    assert (fetch(url, path, body(2, 3e12)).status, last_pick()) == (409, 1)


@pytest.mark.parametrize(
    ("prefix", "label", "age", "mood", "right"),
    [("", "woman", 17, 40, 3), ("/color-polygraph", "man", 24, 19, 0), ("", "non-binary", 23, 0, 1)],
)
def test_the_whole_protocol(url, database, tmp_path, prefix, label, age, mood, right):
    assert call(url, f"{prefix}/health") == {"ok": True}
    path = new_survey(url, prefix)
    assert call(url, f"{path}/gender", {"pred_prob": 0.5, "confirmed_label": label}) == {"ok": True}
    call(url, f"{path}/age", {"pred_value": 20, "confirmed_value": age})
    assert call(url, path)["correct_count"] is None
    call(url, f"{path}/mood", {"pred_value": 30, "confirmed_value": mood})

    shown, (_, r1, r2, final) = call(url, path), ROW[8]
    assert shown["correct_count"] == right
    assert (shown["winner_rgb"], shown["winner_hex"]) == (final, "#{:02x}{:02x}{:02x}".format(*final))
    assert [[each["winner"]["rgb"] for each in played] for played in shown["history"]] == [r1, r2, [final]]
    assert shown["picks"] == [
        {"position": int(at), "cumulativeMs": ms} for at, ms in zip(*ROW[6:8], strict=True)
    ]
    assert shown["confirmed_gender"] == ["man", "woman", "non-binary"].index(label)
    session = dumped(database, tmp_path, shown["id"])
    assert (
        (session.age[0], session.mood[0]) == (shown["confirmed_age"], shown["confirmed_mood"]) == (age, mood)
    )
    assert len(select_usable(session).rows) == (label != "non-binary")


def test_the_same_payload_and_client_time_are_one_survey(url):
    def submitted(time, **changes):
        body = {"payload": BODY["payload"] | changes, "metadata": {"client_submitted_at": time}}
        return call(url, "/survey", body)

    first = submitted(5000)
    call(url, f"/survey/{first['id']}/age", {"pred_value": 9, "confirmed_value": 33})
    assert submitted(5000) == first
    assert call(url, f"/survey/{first['id']}")["confirmed_age"] == 33
    others = submitted(5001), submitted(5000, tider=[*ROW[7][:-1], 99_999]), submitted(None), submitted(None)
    assert len({reply["id"] for reply in (first, *others)}) == 5


@pytest.mark.parametrize(
    ("head", "guess", "answer"),
    [
        ("gender", {"pred_prob": 0.123456789}, {"confirmed_label": "man"}),
        ("age", {"pred_value": 12.3456789}, {"confirmed_value": 9}),
        ("mood", {"pred_value": 23.456789}, {"confirmed_value": 0}),
    ],
)
def test_null_removes_an_answer_and_its_guess_from_the_file(url, database, head, guess, answer):
    path, as_stored = new_survey(url), struct.pack(">d", *guess.values())
    call(url, f"{path}/{head}", guess | answer)
    assert as_stored in database.read_bytes()
    assert fetch(url, f"{path}/{head}", guess).status == fetch(url, f"{path}/{head}", answer).status == 400
    assert call(url, path)[f"confirmed_{head}"] is not None
    call(url, f"{path}/{head}", dict.fromkeys(answer))
    assert call(url, path)[f"confirmed_{head}"] is None
    assert as_stored not in database.read_bytes()


@pytest.mark.parametrize(
    ("guess", "close"), [(18.56, range(16, 23)), (18.5, range(16, 23)), (2.0, range(6, 10))]
)
def test_close_is_measured_from_the_guess_as_shown(url, guess, close):
    path = new_survey(url)
    call(url, f"{path}/gender", {"pred_prob": 0.9, "confirmed_label": "man"})
    call(url, f"{path}/mood", {"pred_value": 75, "confirmed_value": 50})
    for age in (close[0], close[-1], close[-1] + 1):
        call(url, f"{path}/age", {"pred_value": guess, "confirmed_value": age})
        assert call(url, path)["correct_count"] == 1 + (age in close)


def test_gzip_is_sent_only_where_it_is_accepted(url):
    accepted = ("gzip", "br, GZIP", "gzip;q=0.5", "gzip ; q=1.0", "identity;q=0, gzip;q=0.001")
    for header in (*accepted, "gzip;q=0", "br, gzip; q=0.000", "identity", "notgzip"):
        response = fetch(url, "/", headers={"Accept-Encoding": header})
        assert (response.headers["Content-Encoding"] == "gzip") == (header in accepted), header


def test_writes_are_flushed_past_the_disks_cache(tmp_path):
    with closing(Store(tmp_path / "survey.db", create=True)) as store:
        assert store._value("PRAGMA fullfsync") == 1


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/survey", b"{", 400),
        ("/survey", b'{"payload": {"valg": "\xff"}}', 400),
        pytest.param("/survey", b'{"payload": {"r1": ' + b"[" * 50_000, 400, id="deep"),
        ("/survey", {}, 400),
        ("/survey", {"payload": BODY["payload"] | {"valg": "4" * 21}}, 400),
        ("/survey", {"payload": BODY["payload"] | {"final": [1, 2, 3]}}, 400),
        ("/survey", BODY | {"metadata": {"client_submitted_at": 1e300}}, 400),
        ("/survey", BODY | {"metadata": {"note": "x" * 66_000}}, 413),
        ("/survey", None, 405),
        ("/survey/ID/gender", {"pred_prob": 1.5, "confirmed_label": "man"}, 400),
        ("/survey/ID/gender", {"pred_prob": 0.5, "confirmed_label": "cat"}, 400),
        *(("/survey/ID/age", {"pred_value": 9, "confirmed_value": age}, 400) for age in (5, 100, 9.5, True)),
        ("/survey/ID/mood", {"pred_value": 9, "confirmed_value": 61}, 400),
        ("/survey/ID/mood", {"pred_value": "nan", "confirmed_value": 6}, 400),
        ("/survey/ID/height", {"pred_value": 9, "confirmed_value": 9}, 404),
        ("/survey/'%20OR%201=1--/age", {"pred_value": 9, "confirmed_value": 9}, 404),
        ("/survey/unknown", None, 404),
        ("/color-polygraph/nothing", None, 404),
    ],
)
def test_a_bad_request_gets_an_error_and_stores_nothing(url, database, path, body, status):
    path = path.replace("ID", call(url, "/survey", BODY)["id"])
    before = database.read_bytes()
    response = fetch(url, path, body)
    assert (response.status, list(json.loads(response.content))) == (status, ["error"])
    assert database.read_bytes() == before


@pytest.mark.parametrize("prefix", ["", "/color-polygraph", "/ai/color-polygraph"])
def test_of_the_release_only_the_trees_and_the_walker_are_served(url, prefix):
    for path in (path for path in RELEASE.rglob("*") if path.is_file()):
        address = f"{prefix}/models-js/{path.relative_to(RELEASE)}"
        response = fetch(url, address)
        if not path.name.endswith(("_trees.json", "tree_walker.js")):
            assert response.status == 404
            continue
        compressed = fetch(url, address, headers={"Accept-Encoding": "gzip, br"})
        assert response.content == gzip.decompress(compressed.content) == path.read_bytes()
        assert fetch(url, address, headers={"If-None-Match": response.headers["ETag"]}).status == 304
    assert fetch(url, f"{prefix}/models-js/../sessions.json").status == 404


def test_other_origins_are_refused_by_default(url):
    response = fetch(url, "/survey", BODY, {"Origin": "https://example.org", "Content-Type": "text/plain"})
    assert response.status == 403
    assert "Access-Control-Allow-Origin" not in response.headers
    assert fetch(url, "/survey", BODY, {"Origin": url.rstrip("/")}).status == 200
    assert (
        fetch(url, "/survey", BODY, {"Origin": "https://example.org", "Sec-Fetch-Site": "same-origin"}).status
        == 200
    )


def test_a_named_origin_is_let_in_and_nothing_about_the_client_is_kept(tmp_path):
    database, ours = tmp_path / "survey.db", {"Origin": "https://example.org"}
    with service(RELEASE, database, "--allow-origin", "https://Example.org/") as (process, url):
        asking = ours | {
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "content-type",
        }
        assert fetch(url, "/survey", headers=asking, method="OPTIONS").status == 200
        assert fetch(url, "/survey", BODY, {"Origin": "https://example.com"}).status == 403
        body = {"payload": BODY["payload"] | {"name": "telltale"}, "metadata": {"user_agent": "telltale"}}
        response = fetch(
            url, "/survey", body, ours | {"User-Agent": "telltale", "X-Forwarded-For": "203.0.113.9"}
        )
        assert response.headers["Access-Control-Allow-Origin"] == "https://example.org"
        assert response.headers["Access-Control-Expose-Headers"] == "Colorpoly-Release"
        survey_id = json.loads(response.content)["id"]
        call(url, f"/survey/{survey_id}/age", {"pred_value": 9, "confirmed_value": 33})
        process.kill()
        kept = database.read_bytes() + process.stdout.read().encode()
    assert not any(trace in kept for trace in (b"telltale", b"203.0.113.9", b"127.0.0.1", b"example.org"))
    assert database.stat().st_mode & 0o777 == 0o600
    assert dumped(shutil.copy(database, tmp_path / "backup.db"), tmp_path, survey_id).age[0] == 33


@pytest.mark.sweep
def test_a_kill_under_load_loses_no_acknowledged_answer(tmp_path):
    load = submit_through_a_kill(RELEASE, tmp_path / "survey.db", count=400, clients=16)
    assert load.interrupted
    assert len(load.acknowledged) == 400
    assert lost_answers(load, tmp_path / "survey.db") == []


def started(_):
    pytest.fail("the service started")


@pytest.mark.parametrize(
    "name", ["age_trees.json", "tree_walker.js", "bucket_scores.npz", "evidence/age_model.txt"]
)
def test_it_refuses_to_start_on_an_altered_release(tmp_path, name):
    release = shutil.copytree(RELEASE, tmp_path / "models-js")
    with (release / name).open("ab") as file:
        file.write(b" ")
    with pytest.raises(InputError, match="does not match its hash"):
        serve_release(release, tmp_path / "survey.db", port=0, on_ready=started)
    assert not (tmp_path / "survey.db").exists()


def test_other_reasons_not_to_start(url, tmp_path):
    release = shutil.copytree(RELEASE, tmp_path / "models-js")
    for options, cause in (
        ({"database": release / "survey.db"}, "would be published"),
        ({"port": urlsplit(url).port}, "already in use"),
        ({"allow_origins": ["*"]}, "not an origin"),
    ):
        with pytest.raises(InputError, match=cause):
            serve_release(
                release, **{"database": tmp_path / "survey.db", "port": 0} | options, on_ready=started
            )
