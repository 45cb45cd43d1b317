/* The C side of Overhead.java: the same reranks, with no crossing in between. */
#include <vecstore/vecstore.h>

#include <stddef.h>

enum { kMostK = 100 };

/* The host lives as long as the file. Gives NULL on failure. */
vs_file* open_file(const char* path, const char* config, uint32_t dimension) {
  vs_host_options host_options;
  vs_host_options_init(&host_options, sizeof host_options);
  host_options.config_text = config;
  vs_file_options options;
  vs_file_options_init(&options, sizeof options);
  options.dimension = dimension;
  vs_host* host = NULL;
  vs_file* file = NULL;
  if (vs_host_open(&host_options, &host, NULL) == VS_OK) {
    vs_file_open(host, path, &options, &file, NULL);
  }
  vs_host_close(host);
  return file;
}

/* Gives the sum of the best ids, or -1 on failure. */
int64_t rerank_each(vs_file* file, const float* query, uint32_t dimension, uint32_t k,
                    const int64_t* candidates, uint32_t candidate_count, uint32_t call_count) {
  int64_t ids[kMostK];
  float scores[kMostK];
  vs_query_batch batch;
  vs_query_batch_init(&batch, sizeof batch);
  batch.dimension = dimension;
  batch.queries = query;
  batch.query_count = 1;
  batch.k = k;
  batch.threads = 1;
  batch.ids = ids;
  batch.scores = scores;
  int64_t sum = 0;
  for (uint32_t call = 0; call < call_count; ++call, candidates += candidate_count) {
    if (vs_file_rerank(file, VS_L2, candidates, candidate_count, &batch, NULL) != VS_OK) return -1;
    sum += ids[0];
  }
  return sum;
}
