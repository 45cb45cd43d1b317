/* The second phase for an index of one's own: scores its candidates against the full vectors on
 * disk, first in a loop with a prefetch window, then in one call. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <vecstore/vecstore.h>

enum { kRows = 2000, kDimension = 256, kCandidates = 200, kWindow = 32 };

static vs_error error;

static void check(vs_status status) {
  if (status == VS_OK) return;
  fprintf(stderr, "%s\n", error.message);
  exit(1);
}

/* Every element of row r is r. */
static void write_vectors(const char* path) {
  FILE* file = fopen(path, "wb");
  for (int i = 0; file != NULL && i < kRows * kDimension; ++i) {
    const int row = i / kDimension;
    const float element = (float)row;
    fwrite(&element, sizeof element, 1, file);
  }
  if (file == NULL || fclose(file) != 0) {
    perror(path);
    exit(1);
  }
}

static float distance(const float* a, const float* b) {
  float sum = 0;
  for (int i = 0; i < kDimension; ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}

static int64_t best_by_loop(vs_reader* reader, vs_file* file, const float* query,
                            const int64_t* candidates) {
  int64_t best = -1;
  float least = INFINITY;
  uint64_t ahead = 0; /* the first candidate that is not yet on its way */
  for (uint64_t i = 0; i < kCandidates; ++i) {
    if (ahead < i) ahead = i;
    if (ahead < kCandidates && ahead - i <= kWindow / 2) {
      const uint64_t end = i + kWindow < kCandidates ? i + kWindow : kCandidates;
      uint64_t started;
      check(
          vs_reader_prefetch_rows(reader, file, candidates + ahead, end - ahead, &started, &error));
      ahead += started;
    }
    float vector[kDimension];
    check(vs_reader_read(reader, file, candidates[i], 1, vector, &error));
    const float score = distance(query, vector);
    if (score < least) {
      least = score;
      best = candidates[i];
    }
  }
  return best;
}

static int64_t best_by_rerank(vs_file* file, const float* query, const int64_t* candidates) {
  int64_t best;
  vs_query_batch batch;
  vs_query_batch_init(&batch, sizeof batch);
  batch.dimension = kDimension;
  batch.queries = query;
  batch.k = 1;
  batch.ids = &best;
  check(vs_file_rerank(file, VS_L2, candidates, kCandidates, &batch, &error));
  return best;
}

int main(void) {
  write_vectors("vectors.raw");
  float query[kDimension];
  for (int i = 0; i < kDimension; ++i) query[i] = 1234;
  int64_t candidates[kCandidates]; /* as an index would give them: here every tenth row, shuffled */
  for (int i = 0; i < kCandidates; ++i) candidates[i] = i * 370 % kRows;

  vs_host* host;
  vs_file* file;
  vs_reader* reader;
  vs_file_options raw;
  vs_file_options_init(&raw, sizeof raw);
  raw.dimension = kDimension;
  check(vs_host_open(NULL, &host, &error));
  check(vs_file_open(host, "vectors.raw", &raw, &file, &error));
  check(vs_reader_open(host, &reader, &error));

  printf("loop %" PRId64 "\n", best_by_loop(reader, file, query, candidates));
  printf("rerank %" PRId64 "\n", best_by_rerank(file, query, candidates));

  vs_reader_close(reader);
  vs_file_close(file);
  vs_host_close(host);
  return 0;
}
