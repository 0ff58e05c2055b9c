"""Any worker reads an upload, only its key sees it, and none is left behind."""

import hashlib
import http.client
import io
import socket

import openpyxl
import pytest
from cluster import holding, lake, submit
from waiting import until

ORDERS = b"id,total\n1,10\n2,20\n"
KEYS = "".join(
    f'[keys.{name}]\ntoken = "{name}"\n{more}\n'
    for name, more in [
        ("own", "sources = []"),
        ("other", ""),
        ("narrow", 'access = "admin"\nsources = ["local"]'),
        ("admin", 'access = "admin"'),
        ("reader", 'access = "read"'),
    ]
)


def stored(cluster):
    return [it for it in (cluster.root / "results").glob("uploads/**/*") if it.is_file()]


@pytest.mark.parametrize("store", ["folder", "s3"])
def test_any_worker_reads_one_of_several_parts(cluster, store, request):
    if store == "s3":
        request.getfixturevalue("minio")
        cluster.configure(lake(), f"s3://lake/{cluster.root.name}")
    content = b"id,text\n" + b"".join(b"%d,%s\n" % (n, b"x" * 9000) for n in range(2000))
    api = cluster.api()
    status, upload = api.call("POST", "/uploads?name=big.csv", content)
    assert (status, upload["bytes"], upload["sha256"]) == (
        201,
        len(content),
        hashlib.sha256(content).hexdigest(),
    )
    job = submit(
        api, {"a": {"upload": upload["id"]}, "b": {"upload": api.upload("b.csv", b"id\n0\n")}}
    )
    assert api.call("DELETE", f"/uploads/{upload['id']}")[0] == 204
    assert api.call("DELETE", f"/uploads/{upload['id']}")[0] == 404

    cluster.worker()
    result = api.wait(job)["result"]
    assert (result["only_in_a_count"], result["inputs"]["a"]["files"][0]["path"]) == (
        1999,
        "big.csv",
    )


def test_only_its_key_and_an_admin_use_it_or_see_its_jobs(cluster):
    cluster.configure(KEYS)
    server = cluster.serve()
    own = holding(server, "own")
    side = {"upload": own.upload("orders.csv", ORDERS)}
    folder = {"upload": [side["upload"]]}
    suite = own.suite({"a": folder, "b": folder})
    own.diff({"source": side}, "/tracks/t/runs")
    job = holding(server, "admin").wait(submit(holding(server, "admin"), {"a": side, "b": side}))
    routes = [f"/diffs/{it}/result" for it in (job["id"], suite["tables"]["orders"]["job_id"])]
    routes += [f"/suites/{suite['id']}", "/tracks/t"]
    for name in ["own", "admin", "other", "narrow", "reader"]:
        key, may = holding(server, name), name in ("own", "admin")
        assert [key.call("GET", it)[0] for it in routes] == [200 if may else 404] * 4, name
        listed = [len(key.call("GET", it)[1]["items"]) for it in ("/diffs", "/suites", "/tracks")]
        assert listed == ([3, 1, 1] if may else [0, 0, 0]), name
    other = holding(server, "other")
    assert other.diff({"a": side, "b": side})["code"] == "source_not_found"
    assert (
        other.diff({"a": {"track": "t", "run": 1}, "b": {"track": "t", "run": 1}})["status"] == 403
    )
    assert other.call("DELETE", f"/uploads/{side['upload']}")[0] == 404
    assert holding(server, "reader").call("POST", "/uploads?name=a.csv", ORDERS)[0] == 403
    assert own.call("DELETE", f"/uploads/{side['upload']}")[0] == 204
    assert not stored(cluster)


def test_nothing_stays_of_one_that_is_cut_off_or_over_the_quota(cluster):
    cluster.configure('max_upload = "20MiB"\n')
    server = cluster.serve()
    host, port = server.address.split(":")
    with socket.create_connection((host, port)) as link:
        head = f"POST /uploads?name=a.csv HTTP/1.1\r\nHost: {host}\r\n"
        head += f"Content-Length: {20 << 20}\r\n\r\n"
        link.sendall(head.encode() + bytes(9 << 20))
        until(lambda: stored(cluster))
        assert server.call("POST", "/uploads?name=b.csv", ORDERS)[1]["code"] == "too_large"
    until(lambda: not stored(cluster))

    assert server.call("POST", "/uploads?name=a.csv", bytes(21 << 20))[0] == 413
    chunked = http.client.HTTPConnection(server.address)
    chunked.request("POST", "/uploads?name=a.csv", (bytes(1 << 20) for _ in range(30)))
    assert (chunked.getresponse().status, stored(cluster)) == (413, [])
    chunked.close()
    server.upload("a.csv", bytes(20 << 20))

    cluster.configure("max_upload = 0\n")
    assert (
        "takes no uploads" in cluster.serve().call("POST", "/uploads?name=a", ORDERS)[1]["detail"]
    )


def test_a_side_has_a_paths_options_and_a_list_is_a_folder(cluster):
    server, book, file = cluster.serve(), openpyxl.Workbook(), io.BytesIO()
    for sheet, total in [(book.active, 0), (book.create_sheet("orders"), 20)]:
        for row in [["id", "total"], [1, 10], [2, total]]:
            sheet.append(row)
    book.save(file)
    workbook = {"upload": server.upload("Büro #1?.xlsx", file.getvalue())}
    parts = [server.upload(f"orders/id={n}/part.csv", b"total\n%d0\n" % n) for n in (1, 2)]
    folder = {"upload": [*parts, server.upload("orders/_SUCCESS", b"")]}
    assert (
        server.diff({"a": workbook | {"table": "orders"}, "b": folder, "on": ["id"]})[
            "unchanged_count"
        ]
        == 2
    )
    tables = server.suite({"a": workbook, "b": folder})["tables"]
    assert {name: it["state"] for name, it in tables.items()} == {
        "orders": "pass",
        "Sheet": "only_in_a",
    }

    log = server.upload("_delta_log/00000000000000000000.json", b"{}")
    for side, words in [
        ({"upload": "orders.csv"}, "`POST /uploads` gave"),
        ({"upload": []}, "1 to 10,000"),
        ({"upload": [parts[0], parts[0]]}, "have this name"),
        ({"upload": [*parts, server.upload(".more.csv", ORDERS)]}, "dot-files"),
        ({"upload": [*parts, log]}, "Delta"),
        (workbook | {"path": "a.csv"}, "no other source"),
    ]:
        assert words in server.diff({"a": side, "b": folder})["detail"], side
    for query in ["", "?name=", "?name=../a.csv", "?name=/a.csv", "?name=a%0Ab", "?name=a&nam=b"]:
        assert server.call("POST", f"/uploads{query}", ORDERS)[0] == 422, query
