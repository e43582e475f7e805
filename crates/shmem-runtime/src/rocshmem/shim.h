/* The C interface between shmem-bench and rocSHMEM, whose own is C++.
 * It holds only what rocSHMEM 2.0 and 3.x both have. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* rocshmem_ctx_t. A null `context` stands for the host's default context. */
typedef struct {
  void *context, *team;
} farside_context;

typedef struct {
  int pe, pes;
  size_t free_bytes; /* of GPU memory */
  char gpu[256];
  char library[256];
} farside_facts;

typedef enum { farside_max, farside_sum, farside_bit_or } farside_reduction;

typedef void farside_transfer(farside_context, void *to, const void *from, size_t bytes, int pe);

/* A call that returns text returns NULL on success, and otherwise the cause. */
typedef struct {
  /* Starts MPI, and chooses this rank's GPU. */
  const char *(*prepare)(farside_facts *);
  /* Starts rocSHMEM, which reads its variables when it is loaded. */
  void (*init)(void);
  void (*finalize)(void);
  void (*global_exit)(int status);
  void (*barrier_all)(void);
  /* Reduces words in host memory, in place. Collective. */
  void (*all_reduce)(long long *words, int count, farside_reduction);
  /* The symmetric heap. Collective. */
  void *(*heap_allocate)(size_t bytes);
  /* GPU memory outside the heap. */
  void *(*gpu_allocate)(size_t bytes);
  void (*gpu_free)(void *);
  /* Complete on return. */
  const char *(*copy)(void *to, const void *from, size_t bytes, int to_gpu);
  farside_context (*create_context)(void);
  void (*destroy_context)(farside_context);
  farside_transfer *put, *put_nbi, *get, *get_nbi;
  void (*quiet)(farside_context);
} farside_rocshmem;

/* The number changes with the layout above. */
const farside_rocshmem *farside_rocshmem_2(void);

#ifdef __cplusplus
}
#endif
