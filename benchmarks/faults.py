"""2,000 messages through two nodes on Postgres, under faults. Then how long a dead node's work waits."""

import signal
import time
from contextlib import closing

from common import report, throwaway_site
from support.cluster import Cluster, fault_run
from support.postgres import Postgres
from support.site import NO_CLI, Site, eventually, ok
from support.web import Web


def faults(cluster: Cluster) -> list:
    return [
        lambda: cluster.kill(0),
        lambda: cluster.pause(1),
        cluster.crash_postgres,
        lambda: cluster.lose(1),
        cluster.change_code,
        lambda: cluster.pause(0),
        lambda: cluster.kill(1),
        cluster.crash_postgres,
    ]


def takeover(site: Site, web: Web, postgres: Postgres) -> None:
    provider = site.provider
    with closing(Cluster(site.folder / "takeover", provider, web, postgres, claude__path=NO_CLI)) as cluster:
        cluster.nodes[1].stop()
        first = cluster.nodes[0]
        ok(first.admin.policy(triage="rules"))
        id = first.answer()["sessionId"]
        provider.reset()
        provider.reply(provider.gate()).reply(provider.gate())
        first.admin.say(mode="async")
        first.later(first.ask, sessionId=id)
        eventually(lambda: len(provider.requests) == 2)
        cluster.start(1)
        first.stop(signal.SIGKILL)
        died = time.monotonic()
        freed = first.later(
            lambda: eventually(lambda: cluster.nodes[1].ask(sessionId=id).is_success, 60) and time.monotonic()
        )
        assert cluster.keys()[1].drain(wait=60_000)
        report("From a node's death to its message's answer, s", time.monotonic() - died, most=30)
        report("To a new turn in its session, s", freed.result() - died, most=30)


def main() -> None:
    with throwaway_site() as site, closing(Web()) as web, closing(Postgres(durable=True)) as postgres:
        tally, logs = fault_run(site.folder, site.provider, web, postgres, 2000, faults)
        tally.report(report)
        report("Unexpected errors in the logs", logs.count(" crashed"), most=0)
        takeover(site, web, postgres)


if __name__ == "__main__":
    main()
