#!/usr/bin/env python3
"""Check pairs, hopfield, fuse, matrix, dedupe and graph against PyTorch, and time them beside it.

Answers are held to PyTorch's in float64. Times are against PyTorch in float16, in process. Both
sides start from pinned host memory and end in host memory; akin's time includes the socket.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from datasets import DEVICE, unit_gaussian
from library import Call, Client
from programs import Akin
from torch import Tensor
from torch_peers import time_ms

EXPERT_DIMS = [384, 384, 512, 512, 768, 768, 768, 896, 1024, 1024, 1024, 1024]
DIM, WIDE, BETA, K, SAMPLE = 768, 1536, 8.0, 10, 256
Result = TypeVar("Result")


def pinned(tensor: Tensor) -> Tensor:
    return tensor.cpu().pin_memory() if DEVICE == "cuda" else tensor.cpu()


def error_in_norm(found: Tensor, reference: Tensor) -> float:
    """Of the worst row."""
    return float(((found.to(reference) - reference).norm(dim=-1) / reference.norm(dim=-1)).max())


def expect(holds: bool, what: str) -> None:
    if not holds:
        raise SystemExit(f"akin disagrees with PyTorch on {what}")


def cosines(fields: Sequence[tuple[Tensor, Tensor]], by_products: bool, ids: Tensor) -> Tensor:
    a, b = ids.to(DEVICE).t().contiguous()
    scores = []
    for rows, lengths in fields:
        x, y = rows.index_select(0, a), rows.index_select(0, b)
        dots = torch.einsum("ij,ij->i", x, y) if by_products else (x * y).sum(1)
        scores.append(dots / (lengths[a] * lengths[b]))
    return sum(scores[1:], scores[0])


def hopfield(patterns: Tensor, beta: float, queries: Tensor) -> Tensor:
    scaled = (beta * queries.to(DEVICE)).to(patterns.dtype)
    return torch.softmax(scaled @ patterns.t(), dim=1) @ patterns


def model_by_model(shares: Tensor, experts: Sequence[Tensor], inputs: Sequence[Tensor]) -> Tensor:
    terms = zip(shares, experts, inputs, strict=True)
    products = [share * (x.to(DEVICE).to(expert.dtype) @ expert) for share, expert, x in terms]
    return sum(products[1:], products[0])


def folded(weights: Tensor, joined: Tensor) -> Tensor:
    return joined.to(DEVICE).to(weights.dtype) @ weights


class Bench:
    def __init__(self, options: argparse.Namespace, akin: Akin) -> None:
        self.options = options
        self.akin = akin
        self.client = Client(options.build, akin.socket)

    def shared(self, tensor: Tensor) -> Tensor:
        return torch.from_numpy(self.client.shared(tensor.cpu().numpy()))

    def compare(self, label: str, own: Call, *peers: Callable[[], Tensor]) -> None:
        """PyTorch gets its best variant, with results in new host memory and in a pinned array."""
        seconds, staging = self.options.seconds, pinned(peers[0]().float())
        fresh = min(time_ms(partial(lambda run: run().float().cpu(), p), seconds) for p in peers)
        kept = min(
            time_ms(partial(lambda run: staging.copy_(run().float()), p), seconds) for p in peers
        )
        ms = time_ms(own, seconds)
        print(f"{label:36} {ms:8.3f} {fresh:8.3f} {fresh / ms:6.2f} {kept:8.3f} {kept / ms:6.2f}")

    def pairs(self, name: str, fields: Sequence[Tensor]) -> None:
        count = len(fields[0])
        ids = torch.randint(count, (count, 2), generator=torch.Generator().manual_seed(1))
        shared, out = self.shared(ids), self.shared(torch.zeros(count))
        call = self.client.pairs(name, shared.numpy(), out.numpy())
        call()
        some = ids[-16 * SAMPLE :]
        wide = [rows[some.flatten().to(DEVICE)].double() for rows in fields]
        reference = cosines(
            [(x, x.norm(dim=1)) for x in wide], False, torch.arange(some.numel()).view(-1, 2)
        )
        expect(
            torch.allclose(out[-len(some) :], reference.float().cpu(), rtol=2**-23, atol=1e-15),
            name,
        )
        resident = [(rows, rows.norm(dim=1)) for rows in fields]
        peers = (partial(cosines, resident, variant, pinned(ids)) for variant in (False, True))
        self.compare(f"pairs, {len(fields)} x {DIM} columns", call, *peers)

    def hopfield(self) -> None:
        patterns = unit_gaussian(self.options.rows // 10, WIDE, seed=5).half()
        self.client.add("patterns", [patterns.cpu().numpy()], "dot")
        for count in (1, 1024):
            queries = unit_gaussian(count, WIDE, seed=6)
            shared, out = self.shared(queries), self.shared(queries)
            errors = []
            for beta in (1000.0, 100.0, BETA):
                call = self.client.hopfield("patterns", shared.numpy(), beta, out.numpy())
                call()
                errors.append(
                    error_in_norm(out, hopfield(patterns.double(), beta, queries.double()))
                )
            expect(max(errors) < 1e-3, "hopfield")
            self.compare(
                f"hopfield, {count} (error {max(errors):.0e})",
                call,
                partial(hopfield, patterns, BETA, pinned(queries)),
            )
        scores = torch.from_numpy(self.client.matrix("patterns", shared.numpy()[:SAMPLE]))
        error = error_in_norm(scores, queries[:SAMPLE].double() @ patterns.double().t())
        expect(error < 1e-3, "matrix")
        print(f"matrix: error {error:.0e}")

    def fuse(self) -> None:
        gate = unit_gaussian(len(EXPERT_DIMS), WIDE, seed=7) * WIDE**0.5
        experts = [unit_gaussian(dim, WIDE, seed=10 + i) for i, dim in enumerate(EXPERT_DIMS)]
        self.client.add_model("model", gate.cpu().numpy(), [each.cpu().numpy() for each in experts])
        shares = gate.double().softmax(0)
        weights = torch.cat([share * each for share, each in zip(shares, experts, strict=True)])
        for count in (1, 1024):
            inputs = [unit_gaussian(count, dim, seed=30 + i) for i, dim in enumerate(EXPERT_DIMS)]
            reference = model_by_model(shares, [each.double() for each in experts], inputs)
            joined = torch.cat(inputs, 1)
            loop = partial(
                model_by_model,
                shares.half(),
                [e.half() for e in experts],
                [pinned(x) for x in inputs],
            )
            product = partial(folded, weights.half(), pinned(joined))
            for variant, given, peer in (("loop", inputs, loop), ("folded", [joined], product)):
                out = self.shared(torch.zeros(count, WIDE))
                call = self.client.fuse(
                    "model", [self.shared(x).numpy() for x in given], out.numpy()
                )
                call()
                error = error_in_norm(out, reference)
                expect(error < 1e-3, "fuse")
                self.compare(f"fuse, {count}, {variant} (error {error:.0e})", call, peer)

    def beside_searches(self, label: str, work: Callable[[], Result]) -> Result:
        began = time.perf_counter()
        result = work()
        alone = time.perf_counter() - began
        command = self.akin.command("bench", "rows", "--batch", 1, "--seconds", alone)
        began = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as searches:
            work()
            shared = time.perf_counter() - began
            p99 = json.loads(searches.communicate()[0])["p99_ms"]
        print(
            f"{label}: {alone:.2f} s; {shared:.2f} s beside lone searches, their p99 {p99:.2f} ms"
        )
        return result

    def all_pairs(self, rows: Tensor) -> None:
        threshold = 0.2  # Five and a half standard deviations: a few pairs in a hundred million.
        pairs = self.beside_searches("dedupe", partial(self.client.dedupe, "rows", threshold))
        graph = self.beside_searches("graph", partial(self.client.graph, "rows", K))
        listed = sorted({row for pair in pairs for row in pair})
        sample = sorted(
            {*listed[:: len(listed) // SAMPLE + 1], *range(0, len(rows), len(rows) // SAMPLE)}
        )
        wide = torch.nn.functional.normalize(rows.double(), dim=1)
        scores = (wide[sample] @ wide.t()).float()
        scores[range(len(sample)), sample] = -1
        near = {
            tuple(sorted((sample[at], row))) for at, row in (scores >= threshold).nonzero().tolist()
        }
        expect(near == {pair for pair in pairs if not set(pair).isdisjoint(sample)}, "dedupe")
        found = scores.gather(1, torch.from_numpy(graph[sample]).to(DEVICE))
        expect(torch.equal(found, scores.topk(K).values), "the graph")
        print(f"{len(pairs):,} pairs; those and the neighbours of {len(sample)} rows agree")

    def run(self) -> None:
        print(f"{'':36} {'akin ms':>8} {'PyTorch':>8} {'ratio':>6} {'pinned':>8} {'ratio':>6}")
        self.hopfield()
        self.fuse()
        fields = [unit_gaussian(self.options.rows, DIM, seed).half() for seed in (1, 2, 3)]
        arrays = [np.asarray(rows.cpu()) for rows in fields]
        for name, count in (("rows", 1), ("fields", 3)):
            self.client.add(name, arrays[:count], "cosine")
            self.pairs(name, fields[:count])
        self.all_pairs(fields[0])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rows", type=int, default=1_000_000, help="and a tenth as many patterns")
    parser.add_argument("--seconds", type=float, default=0.2, help="for each timing")
    parser.add_argument("--set", action="append", default=[], help="a setting for akind")
    return parser.parse_args()


if __name__ == "__main__":
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        programs = Akin(arguments.build, Path(scratch))
        with programs.daemon([f"daemon.backend={DEVICE}", *arguments.set]):
            print(programs.run("status")[0]["device"], "and PyTorch", torch.__version__)
            Bench(arguments, programs).run()
