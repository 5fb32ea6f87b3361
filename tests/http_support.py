"""Requests as a program makes them. Each gives the status and the body."""

import json
import urllib.error
import urllib.request


def get(url, **headers):
    return _send(urllib.request.Request(url, headers=headers))


def put(url, content):
    headers = {"Content-Type": "application/json"}
    status, body = _send(urllib.request.Request(url, json.dumps(content).encode(), headers, method="PUT"))
    return status, json.loads(body)


def _send(request):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as error:
        return error.code, error.read()
