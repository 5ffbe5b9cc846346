"""Two web servers, three workers and a beat that share only Postgres, Valkey and the keys."""

import json
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from websockets.sync.client import connect

from tests.faults.load import Load, Team
from tests.faults.machines import TAMPERED, Machine, Services, paused, timed

pytestmark = pytest.mark.faults


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, book = tmp_path_factory.mktemp("site"), tmp_path_factory.mktemp("book")
    with Services(folder / "services") as services, ExitStack() as running:
        shared = {"DATABASE_URL": services.database_url, "REDIS_URL": services.redis_url, "VISITORS_BOOK": str(book)}
        shared |= {"TURNLIGHT_SECRET_KEY": "secret" * 10, "TURNLIGHT_ENCRYPTION_KEY": "key" * 16, **TAMPERED}
        roles = [("web", "--port", "0")] * 2 + [("worker",)] * 3 + [("beat",)]
        machines = [
            running.enter_context(Machine(folder / f"machine{number}", **shared)).launch(*role)
            for number, role in enumerate(roles)
        ]
        for machine in machines:
            machine.await_ready()
        yield SimpleNamespace(webs=machines[:2], workers=machines[2:5], book=book)


def test_a_socket_on_one_server_hears_a_post_to_the_other(site):
    posted_to, listened_on = site.webs
    team = Team(posted_to.url, posted_to.new_tenant())
    address = f"{listened_on.url.replace('http', 'ws')}/ws/{team.tenant.slug}/runs/call"

    with connect(address, additional_headers=team.tenant.headers("read"), proxy=None) as socket:
        for seq in range(1, 6):
            with timed("From a post to its frame on the other server"):
                team.post({"run_id": "call", "type": "note", "number": seq})
                while "events" not in (frame := json.loads(socket.recv(60))):
                    continue
            assert [(event["seq"], event["number"]) for event in frame["events"]] == [(seq, seq)]


def test_one_tenants_decoding_spreads_over_the_workers_and_keeps_its_order(site):
    tenant = site.webs[0].new_tenant()
    teams = [Team(web.url, tenant) for web in site.webs]
    drains = [worker.processes("drain")[0] for worker in site.workers]
    filler = {"run_id": "call", "type": "note", "text": "the parcel is on its way " * 200}

    with paused(drains):
        for number in range(40):
            body = [{"run_id": "call", "type": "signs", "number": number}] + [filler] * 49
            assert teams[number % 2].post(body).status_code == 202
    teams[0].await_events("call", 2_000)

    assert [event["number"] for event in teams[1].events("call")[::50]] == list(range(40))
    assert {int(page.name) for page in site.book.iterdir()} == {drain.pid for drain in drains}


def test_order_and_exactly_once_hold_across_servers_while_workers_and_a_server_die(site):
    with Load(site.webs[0].new_tenant(), *(web.url for web in site.webs)) as load:
        for machine, part in [*((worker, "drain") for worker in site.workers), (site.webs[1], "web")]:
            machine.kill(part)
            load.await_progress()
        site.workers[0].kill()
        load.await_progress()

    load.assert_all_stored_once_and_in_order(site.webs[0])
