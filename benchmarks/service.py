"""The JSON service under load on loopback: its errors, latency, rate and memory.

python benchmarks/service.py MODEL DATA [--clients 32] [--requests 5000] [--batch 1]
"""

import argparse
import json
import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import numpy as np
import psutil
from measuring import private_megabytes

from nativelang import load_corpus


def send(port: int, batches: list[list[str]]) -> list[tuple[float, str]]:
    """One client, which waits for each reply. Returns each one's seconds and outcome."""
    replies = []
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        for texts in batches:
            body, start = json.dumps({"texts": texts}).encode(), time.perf_counter()
            connection.request("POST", "/v1/predict", body, {"Content-Type": "application/json"})
            reply = connection.getresponse()
            whole = len(json.load(reply).get("predictions", [])) == len(texts)
            replies.append((time.perf_counter() - start, "answered" if whole else f"error {reply.status}"))
    return replies


def measure(server: psutil.Process, port: int, batches: list[list[str]], clients: int) -> None:
    start, cpu, memory = time.perf_counter(), sum(server.cpu_times()[:2]), []
    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(send, port, batches[number::clients]) for number in range(clients)]
        while not all(client.done() for client in running):
            memory.append(private_megabytes(server))
            time.sleep(0.1)
    seconds, cpu = time.perf_counter() - start, sum(server.cpu_times()[:2]) - cpu
    waits, outcomes = zip(*(reply for client in running for reply in client.result()), strict=True)
    median, high, most = 1000 * np.percentile(waits, [50, 99, 100])
    fifths = [f"{part.max():.0f}" for part in np.array_split(memory, 5) if len(part)]
    print(f"{clients} client(s): {dict(Counter(outcomes))}")
    print(f"  Latency in ms: median {median:.1f}, 99th percentile {high:.1f}, most {most:.1f}")
    print(
        f"  Requests: {len(waits) / seconds:.1f} a second, {len(waits) / cpu:.1f} a CPU-second of the server"
    )
    print(f"  Peak private MB in each fifth of the run: {', '.join(fifths)}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("data", metavar="DATA", help="the texts that are sent")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--requests", type=int, default=5000)
    parser.add_argument("--batch", type=int, default=1, help="texts in a request")
    args = parser.parse_args()
    texts = [row["text"] for split in load_corpus(args.data).values() for row in split]
    picks = np.random.default_rng(0).integers(len(texts), size=(args.requests, args.batch))
    batches = [[texts[row] for row in rows] for rows in picks]
    print(f"{args.batch} text(s) a request, of {np.mean([*map(len, texts)]):,.0f} characters on average")
    command = [sys.executable, "-m", "nativelang", "serve", args.model, "--no-page"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.findall(r":(\d+)/", server.stdout.readline())[0])
            measure(server, port, batches[: args.requests // 10], 1)
            measure(server, port, batches, args.clients)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
