/* The smallest backend that keeps every rule: it reads with pread, inside submit. */
#define _POSIX_C_SOURCE 200809L

#include <vecstore/plugin.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct vs_store {
  const vs_plugin_services* services;
};

struct vs_store_file {
  int descriptor;
  uint32_t alignment;
};

struct vs_store_queue {
  char* arena;
  uint32_t done_count;
  vs_store_completion done[]; /* room for the queue's depth */
};

static int32_t out_of_memory(vs_plugin_error* error) {
  snprintf(error->message, sizeof error->message, "out of memory; free some");
  return ENOMEM;
}

static int32_t create(const vs_store_setup* setup, vs_store** store, vs_plugin_error* error) {
  *store = malloc(sizeof **store);
  if (*store == NULL) return out_of_memory(error);
  (*store)->services = setup->services;
  return 0;
}

static void destroy(vs_store* store) { free(store); }

static int32_t attach(vs_store* store, const vs_store_file_setup* setup, vs_store_file** file,
                      vs_plugin_error* error) {
  store->services->log(store->services->context, VS_PLUGIN_LOG_DEBUG, "attaching a file");
  *file = malloc(sizeof **file);
  if (*file == NULL) return out_of_memory(error);
  (*file)->descriptor = setup->descriptor;
  (*file)->alignment = setup->direct_alignment != 0 ? setup->direct_alignment : 1;
  return 0;
}

static void detach(vs_store_file* file) { free(file); }

static int32_t read_request(const vs_store_request* request, char* target) {
  uint32_t received = 0;
  while (received < request->needed_bytes) {
    /* A direct read can only resume from an aligned offset. */
    const uint32_t from = received - received % request->file->alignment;
    const ssize_t bytes = pread(request->file->descriptor, target + from,
                                request->asked_bytes - from, (off_t)(request->offset_bytes + from));
    if (bytes < 0 && errno == EINTR) continue;
    if (bytes < 0) return errno;
    if (from + (uint32_t)bytes <= received) return ENODATA;
    received = from + (uint32_t)bytes;
  }
  return 0;
}

static int32_t probe(vs_store* store, const vs_store_request* request, void* buffer,
                     vs_plugin_error* error) {
  (void)store;
  const int32_t status = read_request(request, buffer);
  if (status != 0) {
    snprintf(error->message, sizeof error->message, "pread gave errno %d; check the device",
             status);
  }
  return status;
}

static int32_t queue_create(vs_store* store, uint32_t depth, void* arena, uint64_t arena_bytes,
                            vs_store_queue** queue, vs_plugin_error* error) {
  (void)store;
  (void)arena_bytes;
  *queue = malloc(sizeof **queue + depth * sizeof(vs_store_completion));
  if (*queue == NULL) return out_of_memory(error);
  (*queue)->arena = arena;
  (*queue)->done_count = 0;
  return 0;
}

static void queue_abandon(vs_store_queue* queue) { free(queue); }

/* No read outlasts submit, so there is nothing to wait for. */
static int32_t queue_destroy(vs_store_queue* queue) {
  free(queue);
  return 0;
}

static int32_t submit(vs_store_queue* queue, const vs_store_request* requests, uint32_t count,
                      uint32_t stride, uint32_t* accepted) {
  for (size_t i = 0; i < count; ++i) {
    const vs_store_request* request = (const void*)((const char*)requests + i * stride);
    char* target = queue->arena + request->arena_offset;
    queue->done[queue->done_count++] = (vs_store_completion){
        .tag = request->tag, .data = target, .status = read_request(request, target)};
  }
  *accepted = count;
  return 0;
}

static int32_t reap(vs_store_queue* queue, uint32_t least, int64_t timeout_us,
                    vs_store_completion* completions, uint32_t capacity, uint32_t stride,
                    uint32_t* count) {
  (void)least;
  (void)timeout_us;
  *count = capacity < queue->done_count ? capacity : queue->done_count;
  for (size_t i = 0; i < *count; ++i) {
    vs_store_completion* completion = (void*)((char*)completions + i * stride);
    *completion = queue->done[--queue->done_count];
  }
  return 0;
}

static const vs_vector_store vector_store = {
    .size = sizeof vector_store,
    .create = create,
    .destroy = destroy,
    .attach = attach,
    .detach = detach,
    .probe = probe,
    .queue_create = queue_create,
    .queue_destroy = queue_destroy,
    .queue_abandon = queue_abandon,
    .submit = submit,
    .reap = reap,
};

static const void* capability(const char* name, uint32_t revision) {
  if (strcmp(name, VS_CAPABILITY_VECTOR_STORE) != 0) return NULL;
  return revision == VS_VECTOR_STORE_REVISION ? &vector_store : NULL;
}

const vs_plugin* vs_plugin_entry(void) {
  static const vs_plugin plugin = {
      .size = sizeof plugin, .abi = VS_PLUGIN_ABI, .name = "example", .capability = capability};
  return &plugin;
}
