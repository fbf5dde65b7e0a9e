#!/usr/bin/env python3
"""Embed a million passages with public models, as rows and queries for the benchmarks.

For each model, FOLDER gets three files of float16 unit vectors:

  NAME.rows.npy        the passages, in the order of their documents
  NAME.queries.npy     further passages, which are not among the rows
  NAME.questions.npy   a short question about each of those, which is farther from every row

The text is that of the GNU Collaborative International Dictionary of English (GCIDE), then the
glosses of Princeton University's WordNet, and then the Python source that is installed beside
PyTorch. It is read from this machine: apt install dict-gcide wordnet-base. The models are
downloaded by sentence-transformers. Without a GPU, ask for a few thousand rows.
"""

import argparse
import gzip
import itertools
import random
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

MODELS = [
    "sentence-transformers/all-mpnet-base-v2",
    "intfloat/e5-base-v2",
    "sentence-transformers/all-MiniLM-L6-v2",
]
GCIDE, WORDNET = Path("/usr/share/dictd/gcide.dict.dz"), Path("/usr/share/wordnet")
MOST_QUERIES, MOST_TOKENS = 10_240, 48
PASSAGE_CHARACTERS, MODULE_CHARACTERS = 160, 40_000


def dictionary_passages() -> Iterator[str]:
    """Cuts each paragraph between words, without its [notes], \\pronunciations\\ and braces."""
    markup = re.compile(r"\[[^\]]*\]|\\[^\\\n]*\\|[{}]")
    text = markup.sub("", gzip.decompress(GCIDE.read_bytes()).decode("latin1"))
    for paragraph in re.split(r"\n\s*\n", text):
        yield from re.findall(r".{25,110}(?:\s|$)", " ".join(paragraph.split()))


def gloss_passages() -> Iterator[str]:
    for path in sorted(WORDNET.glob("data.*")):
        for line in path.read_text().splitlines():
            if gloss := line.partition("|")[2].strip():
                yield gloss[:PASSAGE_CHARACTERS]


def source_passages() -> Iterator[str]:
    for path in sorted(Path(torch.__file__).parents[1].rglob("*.py")):
        text = " ".join(path.read_text(errors="replace").split())[:MODULE_CHARACTERS]
        for end in range(PASSAGE_CHARACTERS, len(text), PASSAGE_CHARACTERS):
            yield text[end - PASSAGE_CHARACTERS : end]


def distinct_passages(count: int) -> list[str]:
    if not (GCIDE.exists() and WORDNET.exists()):
        raise SystemExit("The text is missing: apt install dict-gcide wordnet-base")
    seen: dict[str, None] = {}
    for passage in itertools.chain(dictionary_passages(), gloss_passages(), source_passages()):
        seen[passage] = None
        if len(seen) == count:
            return list(seen)
    raise SystemExit(f"This machine has {len(seen)} passages of the {count} needed: lower --rows")


def question_about(passage: str) -> str:
    return f"what is meant by {' '.join(re.findall('[A-Za-z]{4,}', passage)[:4])}?"


def texts_by_kind(rows: int) -> dict[str, list[str]]:
    passages = distinct_passages(rows + min(rows, MOST_QUERIES))
    asked = random.Random(1).sample(range(len(passages)), len(passages) - rows)
    left_out = set(asked)
    return {
        "queries": [passages[nth] for nth in asked],
        "questions": [question_about(passages[nth]) for nth in asked],
        "rows": [passage for nth, passage in enumerate(passages) if nth not in left_out],
    }


def write_embeddings(model: str, texts: dict[str, list[str]], folder: Path) -> None:
    name, on_gpu = Path(model).name, torch.cuda.is_available()
    encoder = SentenceTransformer(model).to(torch.float16 if on_gpu else torch.float32)
    encoder.max_seq_length = MOST_TOKENS
    for kind, passages in texts.items():
        # The E5 models were trained with these words in front of their input.
        role = "passage: " if kind == "rows" else "query: "
        vectors = encoder.encode(
            passages,
            prompt=role if name.startswith("e5-") else "",
            batch_size=2048 if on_gpu else 64,
            normalize_embeddings=True,
        )
        path = folder / f"{name}.{kind}.npy"
        np.save(path, vectors.astype(np.float16))
        print(f"{path}: {len(vectors)} × {vectors.shape[1]}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--models", nargs="+", default=MODELS, help="names or folders")
    options = parser.parse_args()
    if options.rows < 1:
        parser.error("--rows must be at least 1")
    texts = texts_by_kind(options.rows)
    options.folder.mkdir(parents=True, exist_ok=True)
    for model in options.models:
        write_embeddings(model, texts, options.folder)


if __name__ == "__main__":
    main()
