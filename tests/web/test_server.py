import json
import socket
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from edgecount_runtime.live.web.server import Server, create_app
from http_support import get

TOKEN = "sixteen-letters-or-more-é"


def new_app(token=None):
    Path("index.html").write_text("<title>")
    app = create_app(Path.cwd(), token)
    app.add_url_rule("/thing", "thing", lambda: "changed", methods=["PUT", "POST"])
    return app


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": "http://localhost"}, 200),
        ({"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "http://localhost:81"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "rebound.example", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Content-Type": "text/plain"}, 415),
    ],
)
def test_only_the_page_itself_or_a_program_can_change_anything(headers, status):
    answer = new_app().test_client().post("/thing", headers={"Content-Type": "application/json"} | headers)
    assert (answer.status_code, answer.text == "changed") == (status, status == 200)


def test_a_change_needs_the_token_and_only_a_visit_brings_up_the_dialog():
    client = new_app(TOKEN).test_client()
    assert client.put("/thing", json={}, auth=("anyone", TOKEN)).text == "changed"
    assert client.put("/thing", json={}, auth=(TOKEN, "")).status_code == 401
    visit, poll = client.get("/"), client.get("/", headers={"X-Requested-With": "fetch"})
    assert (visit.www_authenticate.type, poll.www_authenticate.type) == ("basic", "bearer")
    assert "the token as the password" in visit.text


def test_it_serves_its_page_and_the_shared_files_until_it_is_closed():
    with closing(Server(new_app())) as server:
        assert (get(server.url), get(f"{server.url}shared/base.css")[0]) == ((200, b"<title>"), 200)
        status, body = get(f"{server.url}shared/../server.py")
        assert (status, list(json.loads(body))) == (404, ["error"])
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", urlsplit(server.url).port))
