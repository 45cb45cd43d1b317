// vecstore for C++20: handles that close themselves, spans, and exceptions.
//
//   vecstore::Host host;
//   vecstore::Writer writer(host, "my-collection", {.dimension = 128, .metric = VS_COSINE});
//   writer.add({vectors, 128});
//   writer.commit();
//
//   vecstore::Collection collection(host, "my-collection");
//   for (auto [id, score] : collection.search(query, 10).hits()) use(id, score);
//
// vecstore.h says what each call does and which threads may make it. Here a failure throws Error.
// An exception from a callback stops the call, and comes out of it unchanged.
#ifndef VECSTORE_VECSTORE_HPP
#define VECSTORE_VECSTORE_HPP

#include <string_view>
#include <vecstore/cxx/backup.hpp>
#include <vecstore/cxx/collection.hpp>
#include <vecstore/cxx/file.hpp>
#include <vecstore/cxx/live_collection.hpp>
#include <vecstore/cxx/searcher.hpp>

namespace vecstore {

inline std::string_view version() { return vs_version(); }

}  // namespace vecstore

#endif  // VECSTORE_VECSTORE_HPP
