/* The example backend with the defect that its option `defect` names. */

#define vs_plugin_entry sound_entry
#include "abi/example/example.c"  // NOLINT(bugprone-suspicious-include)
#undef vs_plugin_entry

#include <fcntl.h>

static char defect[32];

static int has(const char* name) { return strcmp(defect, name) == 0; }

static int32_t faulty_create(const vs_store_setup* setup, vs_store** store,
                             vs_plugin_error* error) {
  if (setup->option_count == 1) snprintf(defect, sizeof defect, "%s", setup->option_values[0]);
  if (has("prints")) puts("hello");
  if (has("leaks")) open("/dev/null", O_RDONLY | O_CLOEXEC);
  return create(setup, store, error);
}

static int32_t faulty_submit(vs_store_queue* queue, const vs_store_request* requests,
                             uint32_t count, uint32_t stride, uint32_t* accepted) {
  if (has("crashes")) abort();
  if (has("exits")) _exit(0);
  while (has("hangs")) pause();
  submit(queue, requests, count, stride, accepted);
  char* place = queue->arena + requests->arena_offset;
  if (has("wrong_bytes")) place[requests->needed_bytes - 1] ^= 1;
  if (has("overruns")) place[requests->asked_bytes] ^= 1;
  if (has("loses")) --queue->done_count;
  for (uint32_t i = 0; i < queue->done_count; ++i) {
    if (has("hides_the_end")) queue->done[i].status = 0;
  }
  return 0;
}

static int32_t faulty_reap(vs_store_queue* queue, uint32_t least, int64_t timeout_us,
                           vs_store_completion* completions, uint32_t capacity, uint32_t stride,
                           uint32_t* count) {
  if (has("ignores_stride")) stride = sizeof *completions;
  reap(queue, least, timeout_us, completions, capacity, stride, count);
  if (has("repeats") && *count > 0 && *count < capacity) {
    memcpy((char*)completions + (size_t)(*count)++ * stride, completions, sizeof *completions);
  }
  return 0;
}

/* The example's reads are done before anyone could sleep. */
static int32_t faulty_notify(vs_store_queue* queue, int32_t event_descriptor) {
  (void)event_descriptor;
  return queue->done_count == 0 || has("never_signals") ? 0 : EAGAIN;
}

static vs_vector_store faulty_store;

static const void* faulty_capability(const char* name, uint32_t revision) {
  if (revision == VS_VECTOR_STORE_REVISION_2) revision = VS_VECTOR_STORE_REVISION;
  return capability(name, revision) != NULL ? &faulty_store : NULL;
}

__attribute__((visibility("default"))) const vs_plugin* vs_plugin_entry(void) {
  static vs_plugin plugin;
  faulty_store = vector_store;
  faulty_store.create = faulty_create;
  faulty_store.submit = faulty_submit;
  faulty_store.reap = faulty_reap;
  faulty_store.notify = faulty_notify;
  plugin = *sound_entry();
  plugin.name = "faulty";
  plugin.capability = faulty_capability;
  return &plugin;
}
