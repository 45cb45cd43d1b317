/* Searches the collection that search.cpp makes. */
#include <inttypes.h>
#include <stdio.h>
#include <vecstore/vecstore.h>

int main(void) {
  const float query[3] = {0, 1, 0};
  int64_t ids[2];
  float scores[2];

  vs_query_batch batch;
  vs_query_batch_init(&batch, sizeof batch);
  batch.dimension = 3;
  batch.queries = query;
  batch.k = 2;
  batch.ids = ids;
  batch.scores = scores;

  vs_error error;
  vs_host* host = NULL;
  vs_collection* colours = NULL;
  const int failed = vs_host_open(NULL, &host, &error) ||
                     vs_collection_open(host, "colours", &colours, &error) ||
                     vs_collection_search(colours, NULL, &batch, &error);
  if (failed) {
    fprintf(stderr, "%s\n", error.message);
  } else {
    for (int i = 0; i < 2; ++i) printf("%" PRId64 " %.3f\n", ids[i], scores[i]);
  }
  vs_collection_close(colours);
  vs_host_close(host);
  return failed;
}
