find_package(ZLIB REQUIRED)
vecstore_find_library(lz4 lz4.h liblz4-dev)

vecstore_add_part(collection
  backup.cpp
  codec.cpp
  columns_file.cpp
  committer.cpp
  deletions_file.cpp
  dictionary.cpp
  directory.cpp
  fetch.cpp
  filter_cache.cpp
  format.cpp
  groups.cpp
  index_file.cpp
  live_rows.cpp
  lz4_gather.cpp
  manifest.cpp
  manifest_log.cpp
  merge.cpp
  merge_policy.cpp
  merge_scheduler.cpp
  packed_segment.cpp
  payload_file.cpp
  payload_writer.cpp
  pending_ids.cpp
  query.cpp
  rounds.cpp
  row_sequence.cpp
  row_tables.cpp
  rows_file.cpp
  salvage.cpp
  segment.cpp
  segment_builder.cpp
  selection.cpp
  shared_tables.cpp
  snapshot.cpp
  spool.cpp
  tar.cpp
  write_lock.cpp
  writer.cpp
  writer_columns.cpp
)
target_link_libraries(vecstore_collection PUBLIC vecstore_search vecstore_table PRIVATE vecstore::lz4 ZLIB::ZLIB)
