"""Holds the constants, structs and functions of the Java and Rust bindings to the header."""

import os
import re
import subprocess
import unittest

from declarations import BINDINGS, PRELUDE, java, read, rust


class Declarations:
    def complaints(self, source):
        compiler = os.environ.get("CXX", "c++")
        include = BINDINGS.parent / "api"
        command = [compiler, "-std=c++17", "-fsyntax-only", "-I", include, "-x", "c++", "-"]
        code = PRELUDE + "\n".join(self.assertions(source))
        result = subprocess.run(command, input=code, capture_output=True, text=True)
        return result.stderr if result.returncode != 0 else None

    def test_match(self):
        complaints = self.complaints(self.source)
        self.assertIsNone(complaints, complaints)

    def test_none_escapes_the_check(self):
        def names(text):
            return set(
                re.findall(r"\b(?:vs_\w+|VS_\w+|ARROW_FLAG_\w+|ArrowSchema|ArrowArray)\b", text)
            )

        checked = re.findall(r'"[\w.]+"|is_class_v<\w+>', "\n".join(self.assertions(self.source)))
        self.assertEqual(names(self.source) - names(" ".join(checked)), set())

    def test_drift_is_noticed(self):
        for right, wrong, culprit in self.mistakes:
            with self.subTest(wrong):
                self.assertIn(right, self.source)
                complaints = self.complaints(self.source.replace(right, wrong, 1))
                self.assertRegex(complaints or "", f"error: static.assert.*{culprit}")


class Java(Declarations, unittest.TestCase):
    source = read("java/**/*.java")
    assertions = staticmethod(java)
    mistakes = [
        ("VS_BOOL = 1", "VS_BOOL = 2", "VS_BOOL"),
        ("LOCKED(9)", "LOCKED(19)", "VS_LOCKED"),
        ('"k", "threads"', '"threads", "k"', "vs_query_batch.k"),
        ('.doubles("real")', '.longs("real")', "vs_param.real"),
        ('"message", 2032', '"message", 2000', "vs_error"),
        ('"vs_file_read", PTR, PTR, LONG', '"vs_file_read", PTR, PTR, INT', "vs_file_read"),
        ('procedure("vs_host_close"', 'function("vs_host_close"', "vs_host_close"),
    ]


class Rust(Declarations, unittest.TestCase):
    source = read("rust/src/**/*.rs")
    assertions = staticmethod(rust)
    mistakes = [
        ("VS_LOCKED: i32 = 9", "VS_LOCKED: i32 = 19", "VS_LOCKED"),
        ("pub k: u32,", "", "vs_query_batch.threads"),
        ("pub real: f64", "pub real: i64", "vs_param.real"),
        ("pub bytes: u64,", "", "vs_text"),
        ("(*mut c_void, i64) -> i32", "(*mut c_void, i32) -> i32", "vs_search_options.filter"),
        ("target: *mut c_void", "target: *const c_void", "vs_convert"),
        ("vs_host_close(host: *mut vs_host", "vs_host_close(host: *mut vs_file", "vs_host_close"),
    ]


if __name__ == "__main__":
    unittest.main()
