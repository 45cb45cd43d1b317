// The collection in format-1/, which every release must open. It has a segment with a graph and two
// without, both codecs, a dictionary, and both forms of deletions. Never change what this makes.
#pragma once

#include <string>

#include "collection/fixture.hpp"

namespace vs::test {

inline void write_sample(const std::string& path) {
  const auto commit = [&](const std::string& codec, const Rows& rows) {
    const Host host({.overrides = {"payloads.codec=" + codec, "index.degree=12"}});
    Writer writer(host, path, {.dimension = kDimension, .dtype = VS_U8});
    add(writer, rows);
    writer.commit();
  };
  commit("deflate", make_rows(0, 4600));
  commit("lz4", make_rows(4590, 200, 1));
  commit("lz4", {{INT64_MAX, {make_row(0).vector, ""}}});
  const Host host;
  Writer writer(host, path);
  writer.remove(id_range(4700, 4790, 2));
  writer.commit();
}

inline Rows sample_rows() {
  Rows rows = make_rows(4590, 200, 1);
  rows.merge(make_rows(0, 4590));
  rows[INT64_MAX] = {make_row(0).vector, ""};
  for (const int64_t id : id_range(4700, 4790, 2)) rows.erase(id);
  return rows;
}

}  // namespace vs::test
