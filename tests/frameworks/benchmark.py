"""Times adds of one document as a LangChain store grows. See docs/frameworks.md."""

import sys
import tempfile
import time

import numpy as np
from langchain_core.embeddings import Embeddings
from vecstore.langchain import VecStore

SIZES, BATCH, SINGLE_ADDS = (1_000, 10_000, 100_000, 1_000_000), 20_000, 300


class RandomEmbeddings(Embeddings):
    random = np.random.default_rng(0)

    def embed_documents(self, texts):
        return self.random.standard_normal((len(texts), 384), np.float32)

    def embed_query(self, text):
        return self.embed_documents([text])[0]


def add(store, count):
    """Returns the milliseconds that it took."""
    started = time.perf_counter()
    store.add_texts(["A few words."] * count, [{"year": 2000 + n % 25} for n in range(count)])
    return 1000 * (time.perf_counter() - started)


with tempfile.TemporaryDirectory(dir=sys.argv[1]) as folder:
    store, stored = VecStore(f"{folder}/store", RandomEmbeddings()), 0
    for size in SIZES:
        for first in range(stored, size, BATCH):
            add(store, min(BATCH, size - first))
        median, p99 = np.percentile([add(store, 1) for _ in range(SINGLE_ADDS)], [50, 99])
        stored = size + SINGLE_ADDS
        print(f"{size:,} documents: median {median:.1f} ms, p99 {p99:.1f} ms")
