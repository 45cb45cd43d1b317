"""Runs `vecstore bench` on tiny data and checks what it reports, never how fast it was.

test_command.py VECSTORE [unittest's arguments]
"""

import json
import os
import random
import signal
import struct
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from xml.etree import ElementTree

COMMAND = Path(sys.argv.pop(1)).resolve()
PREAD = ("--compare", "pread backend.direct=off")
BUILTIN = ("--compare", "builtin backend.direct=off")
BRIEFLY = ("--seconds", "0.004")
ROWS, DIMENSION, QUERIES = 400, 8, 60
SHARED_FIELDS = {"p50_ms", "p99_ms", "p999_ms", "requests", "mean_request_bytes", "major_faults"}
SHARED_FIELDS |= {"mean_queue_depth", "system_calls", "context_switches", "cpu_seconds"}
SHARED_FIELDS |= {"wait_seconds", "bytes_read", "seconds", "calls", "backend", "direct"}


def write_vecs(path, code, rows):
    path.write_bytes(b"".join(struct.pack(f"<i{len(r)}{code}", len(r), *r) for r in rows))


class BenchTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(dir=os.environ.get("VECSTORE_TEST_DIR", "."))
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        draw = random.Random(1)
        rows = [[draw.random() for _ in range(DIMENSION)] for _ in range(ROWS + QUERIES)]
        self.base, self.queries = rows[:ROWS], rows[ROWS:]
        write_vecs(self.folder / "base.fvecs", "f", self.base)
        write_vecs(self.folder / "queries.fvecs", "f", self.queries)

    def run_command(self, *words, status=0):
        command = [COMMAND, *map(str, words)]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr if status else done.stdout

    def bench(self, *words):
        report = json.loads(self.run_command("bench", *words, "--json"))
        for result in report["results"]:
            self.assertLessEqual(SHARED_FIELDS, result.keys())
            self.assertTrue(0 < result["p50_ms"] <= result["p99_ms"] <= result["p999_ms"])
        return report

    def collection(self):
        self.run_command("import", "stored", "base.fvecs")
        return "stored"

    def curves(self, name):
        lines = ElementTree.parse(self.folder / name).findall(".//{*}polyline")
        return [len(line.get("points").split()) for line in lines]


class Read(BenchTest):
    def test_runs_every_combination_and_removes_what_it_generated(self):
        before = set(self.folder.iterdir())
        sweep = ("--row-bytes", "512,4096", "--batch", "3,8", "--callers", "1,2")
        results = self.bench("read", "--rows", 300, *sweep, *BRIEFLY, *PREAD)["results"]
        cases = {(r["cache"], r["row_bytes"], r["batch"], r["callers"]) for r in results}
        self.assertEqual((len(results), len(cases)), (24, 24))
        for result in results:
            self.assertEqual(result["rows"], result["calls"] * result["batch"])
            self.assertGreaterEqual(result["bytes_read"], result["rows"] * result["row_bytes"])
        self.assertEqual(set(self.folder.iterdir()), before)

    def test_counts_only_the_timed_reads(self):
        each_alone = ("--compare", "builtin backend.direct=off read.coalesce=false")
        case = ("--rows", 300, "--batch", 5, "--threads", 2, *BRIEFLY)
        for result in self.bench("read", *case, *each_alone)["results"]:
            self.assertEqual(result["callers"], 2)
            self.assertEqual(result["requests"], result["rows"])
            self.assertEqual(result["mean_request_bytes"], 4096)

    def test_cold_reads_miss_the_cache_and_warm_ones_hit_it(self):
        case = ("--rows", 300, "--batch", 5, "--callers", 1, "--cache", "cold", "--cache", "warm")
        report = self.bench("read", *case, *BRIEFLY, "--compare", "bare", "--compare", "mmap")
        if report["warnings"]:
            self.skipTest(report["warnings"][0])
        cold, _, warm, _ = report["results"]
        self.assertGreater(cold["major_faults"], 0)
        self.assertEqual(warm["major_faults"], 0)
        self.assertIn("mmap", report["best_toml"])

    def test_warns_when_the_cache_cannot_be_dropped(self):
        if not os.access("/dev/shm", os.W_OK):
            self.skipTest("there is no /dev/shm")
        case = ("--dir", "/dev/shm", "--rows", 300, "--callers", 1, "--cache", "cold")
        self.assertIn("not cold", self.bench("read", *case, *BRIEFLY, *PREAD)["warnings"][0])

    def test_each_default_contender_runs_or_has_a_reason(self):
        report = self.bench("read", "base.fvecs", "--callers", 1, "--cache", "cold", *BRIEFLY)
        names = [entry["contender"] for entry in report["results"] + report["skipped"]]
        self.assertEqual({n.split()[0] for n in names}, {"io_uring", "libaio", "pread", "mmap"})
        self.assertIn("mmap backend.mmap.prefetch=off", names)
        rates = [standing["per_second"] for standing in report["ranking"]]
        fastest = max(report["results"], key=lambda result: result["rows_per_second"])
        self.assertEqual(rates, sorted(rates, reverse=True))
        self.assertIn(f'order = ["{fastest["backend"]}"]', report["best_toml"])

    def test_the_table_ends_with_a_configuration_that_loads(self):
        case = ("base.fvecs", "--callers", 1, *BRIEFLY, "--compare", "absent")
        tuned = "pread backend.direct=off scan.readahead=1MiB backend.pread.threads=2"
        text = self.run_command("bench", "read", *case, "--compare", tuned)
        self.assertIn("cache mixed, row bytes 32, batch 400, callers 1", text)
        self.assertIn("absent could not run: ", text)
        (self.folder / "best.toml").write_text(text[text.index("# The configuration") :])
        info = self.run_command("info", "base.fvecs", "--config", "best.toml", "--json")
        self.assertEqual(json.loads(info)["backend"], "pread")

    def test_reads_the_live_rows_of_a_collection(self):
        (self.folder / "ids.txt").write_text("\n".join(map(str, range(0, ROWS, 2))))
        self.run_command("delete", self.collection(), "--ids", "ids.txt")
        for result in self.bench("read", "stored", "--callers", 2, *BRIEFLY, *PREAD)["results"]:
            self.assertGreater(result["bytes_read"], 0)

    def test_an_interrupt_leaves_nothing_behind(self):
        command = [COMMAND, "bench", "read", "--rows", "300", "--seconds", "600", *PREAD]
        with subprocess.Popen(command, cwd=self.folder) as process:
            while not list(self.folder.glob("vecstore-bench-*/*")) and process.poll() is None:
                time.sleep(0.01)
            process.terminate()
        self.assertEqual(process.returncode, -signal.SIGTERM)
        self.assertEqual(list(self.folder.glob("vecstore-bench-*")), [])


class Scan(BenchTest):
    def test_compares_readahead_and_sqpoll_in_three_patterns(self):
        report = self.bench("scan", "--rows", 300, *BRIEFLY)
        names = {entry["contender"] for entry in report["results"] + report["skipped"]}
        self.assertEqual(sum("scan.readahead=0" in name for name in names), 4)
        self.assertEqual(sum("sqpoll=true" in name for name in names), 1)
        self.assertEqual({r["pattern"] for r in report["results"]}, {"scan", "rows", "random"})
        for result in report["results"]:
            self.assertAlmostEqual(result["bytes_per_second"] / result["rows_per_second"], 4096)
            if result["pattern"] == "rows" and "readahead=0" in result["contender"]:
                self.assertEqual((result["requests"], result["wasted_share"]), (result["rows"], 0))

    def test_a_collection_has_the_full_scan_only(self):
        results = self.bench("scan", self.collection(), *BRIEFLY, *PREAD)["results"]
        self.assertEqual([result["pattern"] for result in results], ["scan"])


class Search(BenchTest):
    def nearest(self, query):
        squares = [sum((a - b) ** 2 for a, b in zip(row, query, strict=True)) for row in self.base]
        return sorted(range(ROWS), key=squares.__getitem__)

    def recalls(self, *words):
        report = self.bench("search", "stored", "queries.fvecs", *PREAD, *BUILTIN, *words)
        self.assertEqual({result["queries"] for result in report["results"]}, {QUERIES})
        return [result["recall"] for result in report["results"]]

    def test_recall_is_against_the_given_truth_else_an_exact_search(self):
        self.collection()
        ranked = [self.nearest(query) for query in self.queries]
        write_vecs(self.folder / "truth.ivecs", "i", [ids[:20] for ids in ranked])
        write_vecs(self.folder / "half.ivecs", "i", [ids[:5] + ids[-5:] for ids in ranked])
        sweep = ("--oversample", "1,40")
        computed = self.recalls(*sweep)
        self.assertEqual(computed, self.recalls(*sweep, "--truth", "truth.ivecs"))
        self.assertEqual(computed[2:], [1, 1])
        halves = self.recalls("--oversample", 40, "--truth", "half.ivecs", "--batch", "1,7")
        self.assertEqual(halves, [0.5] * 4)
        short = ("stored", "queries.fvecs", "--truth", "half.ivecs", "-k", 11)
        self.assertIn("half.ivecs", self.run_command("bench", "search", *short, status=1))

    def test_plots_a_sweep_over_generated_data(self):
        data = ("--rows", 300, "--dimension", 16, "--limit", 10, "--cache", "warm")
        results = self.bench("search", *data, *PREAD, *BUILTIN, "--plot", "out.svg")["results"]
        self.assertEqual(self.curves("out.svg"), [6, 6])
        self.assertLess(results[0]["bytes_read"], results[-1]["bytes_read"])

    def test_takes_stored_rows_when_there_are_no_queries(self):
        case = (self.collection(), "-k", 1, "--limit", 9, "--oversample", ROWS)
        [result] = self.bench("search", *case, *PREAD)["results"]
        self.assertEqual((result["queries"], result["recall"]), (9, 1))


class Load(BenchTest):
    def load(self, *words):
        return self.bench("load", self.collection(), "--seconds", 0.02, *PREAD, *words)

    def test_the_highest_rate_that_passed_is_ranked_and_all_are_plotted(self):
        limits = ("--queue", 1000, "--max-p99-ms", 1e9)
        report = self.load("--rate", "400,100,200", *limits, "--plot", "out.svg")
        self.assertEqual([r["offered_per_second"] for r in report["results"]], [100, 200, 400])
        self.assertEqual(report["ranking"][0]["per_second"], 400)
        self.assertEqual(self.curves("out.svg"), [3])

    def test_overload_is_shed_and_fails_unless_the_limit_allows_it(self):
        flood = ("--rate", 1e7, "--handlers", 2, "--queue", 3, "--max-p99-ms", 1e9)
        [result] = self.load(*flood)["results"]
        self.assertAlmostEqual(result["queries"] / (1 - result["shed_share"]), 2e5, delta=3000)
        self.assertFalse(result["passed"])
        self.assertTrue(self.load(*flood, "--max-shed-percent", 100)["results"][0]["passed"])

    def test_a_searcher_answers_the_same_arrivals(self):
        case = ("--rate", 5000, "--handlers", 2, "--queue", 1000, "--max-p99-ms", 1e9)
        [blocking], [searcher] = (self.load(*case, "--in-flight", n)["results"] for n in (1, 8))
        self.assertEqual((searcher["in_flight"], searcher["passed"]), (8, True))
        self.assertEqual(searcher["queries"], blocking["queries"])
        self.assertGreater(searcher["bytes_read"], 0)

    def test_recommends_nothing_when_no_rate_passes(self):
        report = self.load("--max-p99-ms", 0, "--handlers", 2)
        self.assertEqual({result["passed"] for result in report["results"]}, {False})
        self.assertEqual((report["ranking"][0]["per_second"], report["best_toml"]), (0, ""))


class Mistakes(BenchTest):
    def test_each_is_named(self):
        stored = self.collection()
        write_vecs(self.folder / "narrow.fvecs", "f", [[1, 2]])
        write_vecs(self.folder / "few.ivecs", "i", [range(10)])
        for words, status, cause in (
            (("read", "absent.npy"), 1, "absent.npy"),
            (("read", "--dir", "absent"), 1, "absent"),
            (("read", "--rows", 10**9, "--dimension", 16384), 1, "lower --rows"),
            (("read", "base.fvecs", "--rows", 5), 2, "generated"),
            (("read", "--row-bytes", 4097), 2, "multiple of 4"),
            (("read", "base.fvecs", "--compare", "absent"), 1, "no contender can run"),
            (("read", "--compare", "pread backend.direc=on"), 2, "backend.direc"),
            (("read", stored, "--compare", "bare"), 2, "need a file"),
            (("search", "base.fvecs"), 2, "vecstore import"),
            (("search", stored, "narrow.fvecs"), 1, "narrow.fvecs"),
            (("search", stored, "queries.fvecs", "--truth", "few.ivecs"), 1, "few.ivecs"),
            (("search", stored, "--truth", "few.ivecs"), 2, "QUERIES"),
            (("load", stored, "--plot", "absent/out.svg"), 1, "absent"),
        ):
            with self.subTest(words):
                self.assertIn(cause, self.run_command("bench", *words, status=status))


if __name__ == "__main__":
    unittest.main(verbosity=2)
