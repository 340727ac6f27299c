import argparse
import os
import platform
from functools import partial

from tests.bench import clients, crosspost, growth, ingest, latency, scale, sizing, throughput
from tests.stand.wordpress import WordPress

MEASURES = {
    "import": throughput.importing,
    "import-plugin": partial(throughput.importing, plugin=True),
    "backlog": throughput.backlog,
    "photos": throughput.photos,
    "albums": throughput.albums,
    "latency": latency.webhook_to_post,
    "latency-plugin": partial(latency.webhook_to_post, plugin=True),
    "requests": latency.requests_per_post,
    "crosspost": crosspost.webhook_to_copy,
    "video": crosspost.large_video,
    "webhook": ingest.acknowledgements,
    "workers": throughput.four_workers,
    "stored": scale.stored_publications,
    "due": growth.sweeps,
    "first-post": growth.first_imported_post,
    "outage": growth.outage,
    "list": growth.listing,
    "status": growth.status,
    "idle": scale.idle,
    "clients": clients.many_clients,
    "sizing": sizing.sizing,
}
SIZED = ("import", "import-plugin", "backlog", "photos", "albums")


def main():
    parser = argparse.ArgumentParser(prog="make bench ARGS=")
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=list(MEASURES))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--clients", type=int, default=1000, help="for the measure of that name")
    parser.add_argument(
        "--channels", type=int, nargs="+", default=[1, 1000, 10_000], help="for sizing"
    )
    parser.add_argument("--posts", type=int, help=f"another size for: {', '.join(SIZED)}")
    options = parser.parse_args()
    measures = MEASURES | {"clients": partial(clients.many_clients, clients=options.clients)}
    measures["sizing"] = partial(sizing.sizing, channels=options.channels)
    if options.posts:
        measures |= {name: partial(measures[name], posts=options.posts) for name in SIZED}
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}; median (least to most)")
    with WordPress() as wordpress:
        for name in options.only:
            measures[name](wordpress, options.rounds)


main()
