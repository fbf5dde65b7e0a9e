#!/usr/bin/env python3
"""Search text by its meaning, with all-MiniLM-L6-v2 and a private akind.

The text is the paragraphs of the files given, or else of Python's own language reference.
It needs `pip install sentence-transformers`, and downloads the model on its first run.
"""

import argparse
import re
import textwrap
from pathlib import Path
from pydoc_data.topics import topics

from sentence_transformers import SentenceTransformer

import akin_client

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LEAST_WORDS = 12  # Headings and the like say too little.


def paragraphs_of(texts: dict[str, str]) -> list[dict[str, str]]:
    sources: dict[str, str] = {}
    for source, text in texts.items():
        for paragraph in re.split(r"\n\s*\n", text):
            if len(words := paragraph.split()) >= LEAST_WORDS:
                sources.setdefault(" ".join(words), source)
    return [{"text": text, "source": source} for text, source in sources.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", nargs="+")
    parser.add_argument("--files", nargs="+", type=Path, default=[], help="UTF-8 text to search")
    parser.add_argument("-k", type=int, default=2, help="paragraphs for each question")
    args = parser.parse_args()

    texts = {str(path): path.read_text("utf-8-sig") for path in args.files} or topics
    paragraphs = paragraphs_of(texts)
    if not paragraphs:
        parser.error(f"the files have no paragraph of {LEAST_WORDS} words or more")

    with akin_client.start() as akin:
        model = SentenceTransformer(MODEL)
        vectors = model.encode([each["text"] for each in paragraphs], convert_to_tensor=True)
        written = akin.add("text", vectors, attributes=paragraphs, type="f16")
        print(f"{written.rows} paragraphs")

        results = akin.search("text", model.encode(args.question), args.k, attributes=True)
        for question, hits in zip(args.question, results, strict=True):
            print(f"\n{question}")
            for score, found in zip(hits.scores, hits.attributes or [], strict=True):
                print(f"  {score:.2f} {found['source']}: {textwrap.shorten(found['text'], 75)}")


if __name__ == "__main__":
    main()
