"""Turns what the Java and Rust bindings declare of the C interface into C++ assertions."""

import re
from pathlib import Path

BINDINGS = Path(__file__).parents[2] / "bindings"

PRELUDE = """
#include <vecstore/vecstore.h>
#include <cstddef>
#include <type_traits>

template <class T> using Same = T;

// Java knows one kind of pointer, and no unsigned integer.
template <class T> struct Java { using type = T; };
template <class T> using InJava = typename Java<T>::type;
template <class T> struct Java<T*> { using type = void*; };
template <> struct Java<uint32_t> { using type = int32_t; };
template <> struct Java<uint64_t> { using type = int64_t; };
template <class R, class... P> struct Java<R(P...)> { using type = InJava<R>(InJava<P>...); };

using i32 = int32_t;
using i64 = int64_t;
using u32 = uint32_t;
using u64 = uint64_t;
using f32 = float;
using f64 = double;
using c_char = char;
using c_void = void;
"""


def constant(name, value):
    return f'static_assert({name} == {value.replace("_", "")}, "{name}");'


def function(name, result, parameters, view):
    declared = f"Same<{result}>({', '.join(parameters)})"
    return f'static_assert(std::is_same_v<{view}<decltype({name})>, {declared}>, "{name}");'


def struct(name, fields, view, attribute=""):
    """A binding may know only the start of a struct that starts with `size`."""
    copy = f"Bound_{name}"
    members = " ".join(f"Same<{type}> f{i};" for i, (_, type) in enumerate(fields))
    relation = "<=" if fields[0][0] == "size" else "=="
    yield f"struct {attribute} {copy} {{ {members} }};"
    yield f'static_assert(sizeof({copy}) {relation} sizeof({name}), "{name}");'
    for i, (field, type) in enumerate(fields):
        yield (
            f"static_assert(offsetof({copy}, f{i}) == offsetof({name}, {field}) && "
            f'std::is_same_v<{view}<decltype({name}().{field})>, {type}>, "{name}.{field}");'
        )


def read(pattern):
    text = "".join(path.read_text() for path in sorted(BINDINGS.glob(pattern)))
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", text, flags=re.DOTALL)


def java(source):
    types = {"INT": "i32", "LONG": "i64", "PTR": "void*", "ints": "i32", "longs": "i64"}
    types |= {"floats": "f32", "doubles": "f64", "pointers": "void*"}
    for name, value in re.findall(r"final int ((?:VS|ARROW)_\w+) = (\w+);", source):
        yield constant(name, value)
    for members in re.findall(r"\benum \w+ \{(.*?);", source, re.DOTALL):
        for name, value in re.findall(r"(\w+)\((\w+)\)", members):
            yield constant(f"VS_{name}", value)
    for name, calls in re.findall(r'new StructType\("(\w+)"\)([^;]*)', source):
        fields = []
        for method, arguments in re.findall(r"\.(\w+)\(([^)]*)\)", calls):
            type = f"char[{arguments.split()[-1]}]" if method == "chars" else types[method]
            fields += [(field, type) for field in re.findall(r'"(.*?)"', arguments)]
        yield from struct(name, fields, "InJava", "[[gnu::packed]]")
    for kind, name, rest in re.findall(r'(function|procedure)\(\s*"(\w+)"([^)]*)', source):
        parameters = [types[word] for word in re.findall(r"\w+", rest)]
        yield function(name, "i32" if kind == "function" else "void", parameters, "InJava")


def rust_type(text):
    text = text.strip()
    if found := re.fullmatch(r"Option<(.*)>", text):
        return rust_type(found[1])
    if found := re.fullmatch(r"\*(const|mut) (.*)", text):
        return rust_type(found[2]) + (" const*" if found[1] == "const" else "*")
    if found := re.fullmatch(r"\[(\w+); (\d+)\]", text):
        return f"{found[1]}[{found[2]}]"
    if found := re.fullmatch(r'unsafe extern "C" fn\((.*)\)(?: -> (\w+))?', text):
        return f"Same<{found[2] or 'void'}({', '.join(map(rust_type, found[1].split(',')))})>*"
    return text


def rust(source):
    for name, value in re.findall(r"const ((?:VS|ARROW)_\w+): \w+ = (\w+);", source):
        yield constant(name, value)
    for name, type in re.findall(r"pub type (\w+) =\s+(unsafe.*?);", source):
        yield f"using {name} = {rust_type(type)};"
    for name, body in re.findall(r"#\[repr\(C\)\]\npub struct (\w+) \{(.*?)\}", source, re.DOTALL):
        if "_opaque" in body:
            yield f"static_assert(std::is_class_v<{name}>);"
        else:
            fields = re.findall(r"(\w+): (.*),", body)
            yield from struct(name, [(field, rust_type(type)) for field, type in fields], "Same")
    for name, inside, result in re.findall(r"fn (vs_\w+)\(([^)]*)\)(?: -> (\w+))?;", source):
        parameters = [rust_type(type) for type in re.findall(r": ([^,]+)", inside)]
        yield function(name, result or "void", parameters, "Same")
