/* A double of shim.h, over OpenSHMEM. It holds shmem-bench to rocSHMEM's rules, and aborts when one
 * is broken:
 *   - the variables are read when the library is loaded;
 *   - there is one host context by default, and the default context is it;
 *   - the CPU cannot touch the heap, whose blocks are powers of two and never join again;
 *   - a non-blocking transfer happens only when its own context is quiet;
 *   - a barrier completes only the default context, and destroying a context completes nothing.
 * DOUBLE_DROP=N loses the Nth transfer of a created context. */
#include <shmem.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shim.h"

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "double: %s\n", #condition), abort()))

/* GPU addresses carry a tag that makes a CPU's access to them crash. */
static const uintptr_t TAG = (uintptr_t)0xd << 60;
static void *tagged(void *address) { return address ? (void *)((uintptr_t)address | TAG) : NULL; }
static void *on_gpu(const void *address) {
  REQUIRE(((uintptr_t)address & TAG) == TAG);
  return (void *)((uintptr_t)address & ~TAG);
}

static size_t number(const char *name, size_t otherwise) { return getenv(name) ? strtoull(getenv(name), NULL, 10) : otherwise; }

static size_t heap_left, contexts_left, transfers;

__attribute__((constructor)) static void read_variables(void) {
  heap_left = number("ROCSHMEM_HEAP_SIZE", 1 << 30) / 2; /* its own allocations split the heap */
  contexts_left = number("ROCSHMEM_MAX_NUM_HOST_CONTEXTS", 1) - 1;
}

typedef struct { void *to, *from; size_t bytes; int pe, is_get; } Transfer;
typedef struct { Transfer *pending; size_t count; } Queue;
static Queue default_queue;

static Queue *queue_of(farside_context context) { return context.context ? context.context : &default_queue; }

static void quiet(farside_context context) {
  Queue *queue = queue_of(context);
  while (queue->count > 0) {
    const Transfer it = queue->pending[--queue->count];
    (it.is_get ? shmem_getmem : shmem_putmem)(it.to, it.from, it.bytes, it.pe);
  }
  shmem_quiet();
}

static void post(farside_context context, void *to, const void *from, size_t bytes, int pe, int is_get) {
  if (context.context && __atomic_add_fetch(&transfers, 1, __ATOMIC_RELAXED) == number("DOUBLE_DROP", 0)) return;
  Queue *queue = queue_of(context);
  queue->pending = realloc(queue->pending, (queue->count + 1) * sizeof(Transfer));
  queue->pending[queue->count++] = (Transfer){on_gpu(to), on_gpu(from), bytes, pe, is_get};
}

static void put(farside_context context, void *to, const void *from, size_t bytes, int pe) { post(context, to, from, bytes, pe, 0); }
static void get_nbi(farside_context context, void *to, const void *from, size_t bytes, int pe) { post(context, to, from, bytes, pe, 1); }
static void get(farside_context context, void *to, const void *from, size_t bytes, int pe) { shmem_getmem(on_gpu(to), on_gpu(from), bytes, pe); }

static const char *prepare(farside_facts *facts) {
  int level;
  shmem_init_thread(SHMEM_THREAD_MULTIPLE, &level);
  *facts = (farside_facts){shmem_my_pe(), shmem_n_pes(), (size_t)4 << 30, "no GPU", "a double of rocSHMEM"};
  return NULL;
}

static void init(void) {}

static void finalize(void) {
  fprintf(stderr, "transfers: %zu\n", transfers);
  shmem_finalize();
}

static void barrier_all(void) {
  quiet((farside_context){0});
  shmem_barrier_all();
}

/* Each PE reads every PE's words. */
static void all_reduce(long long *words, int count, farside_reduction reduction) {
  const size_t bytes = count * sizeof *words;
  long long *published = shmem_malloc(bytes), *others = malloc(bytes);
  memcpy(published, words, bytes);
  shmem_barrier_all();
  for (int pe = 0; pe < shmem_n_pes(); pe++) {
    if (pe == shmem_my_pe()) continue;
    shmem_getmem(others, published, bytes, pe);
    for (int index = 0; index < count; index++) {
      if (reduction == farside_sum) words[index] += others[index];
      if (reduction == farside_bit_or) words[index] |= others[index];
      if (reduction == farside_max && others[index] > words[index]) words[index] = others[index];
    }
  }
  free(others);
  shmem_free(published);
}

static void *heap_allocate(size_t bytes) {
  size_t block = 1;
  while (block < bytes) block *= 2;
  if (block > heap_left) return NULL;
  heap_left -= block;
  return tagged(shmem_align(256, bytes));
}

static void *gpu_allocate(size_t bytes) { return tagged(malloc(bytes)); }
static void gpu_free(void *memory) { free(on_gpu(memory)); }

static const char *copy(void *to, const void *from, size_t bytes, int to_gpu) {
  memcpy(to_gpu ? on_gpu(to) : to, to_gpu ? from : on_gpu(from), bytes);
  return NULL;
}

static farside_context create_context(void) {
  REQUIRE(contexts_left-- > 0);
  return (farside_context){calloc(1, sizeof(Queue)), NULL};
}

static void destroy_context(farside_context context) {
  REQUIRE(context.context && queue_of(context)->count == 0);
  free(context.context);
  contexts_left++;
}

const farside_rocshmem *farside_rocshmem_2(void) {
  static const farside_rocshmem calls = {
      .prepare = prepare, .init = init, .finalize = finalize, .global_exit = shmem_global_exit,
      .barrier_all = barrier_all, .all_reduce = all_reduce,
      .heap_allocate = heap_allocate, .gpu_allocate = gpu_allocate,
      .gpu_free = gpu_free, .copy = copy, .create_context = create_context,
      .destroy_context = destroy_context, .put = put, .put_nbi = put, .get = get, .get_nbi = get_nbi,
      .quiet = quiet,
  };
  return &calls;
}
