/* These functions start OpenSHMEM, and provide symmetric memory and contexts as the parameters ask. */
#include <shmem.h>
#include "check.h"

#define HAS_VERSION_1_5 (SHMEM_MAJOR_VERSION * 100 + SHMEM_MINOR_VERSION >= 105)

/* The PEs form a ring, in which each PE accesses the one on its right. */
static int job_rank, me, pes, left, right;

static inline void join_job(void) {
    job_rank = me = shmem_my_pe();
    pes = shmem_n_pes();
    left = (me + pes - 1) % pes;
    right = (me + 1) % pes;
}

static inline void start_library(void) {
    int provided;
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
}

static inline void run_test(void) {
    join_job();
    test();
    shmem_barrier_all();
}

static inline void stop_library(void) {
    shmem_finalize();
}

static inline void barrier(void) {
    shmem_barrier_all();
    progress();
}

/* In a large job, only a sample of the PEs contend for a lock. It includes PE 0. */
enum { MAX_CONTENDERS = 16 };

static inline int contender_stride(void) {
    return (pes + MAX_CONTENDERS - 1) / MAX_CONTENDERS;
}

static inline int contender_count(void) {
    return (pes + contender_stride() - 1) / contender_stride();
}

static inline int is_contender(void) {
    return me % contender_stride() == 0;
}

/* Returns zeroed symmetric memory. Global memory has room for one block of GLOBAL_LONGS at a time. */
enum { GLOBAL_LONGS = 1024 };

static inline long *new_symmetric(size_t count) {
    static long global[GLOBAL_LONGS];
    long *memory = is("memory:global") ? global : shmem_malloc(count * sizeof(long));
    if (!memory) report_formatted(EVENT_REFUSAL, "shmem_malloc failed: it has no room for %zu longs", count);
    memset(memory, 0, count * sizeof(long));
    barrier();
    return memory;
}

static inline void free_symmetric(long *memory) {
    barrier();
    if (!is("memory:global")) shmem_free(memory);
}

/* Returns the kind of context that the case names. If the library has no room for one, it is the default. */
static inline shmem_ctx_t new_context(void) {
    if (!is("ctx:created") && !is("ctx:serialized") && !is("ctx:private")) return SHMEM_CTX_DEFAULT;
    long options = is("ctx:serialized") ? SHMEM_CTX_SERIALIZED : is("ctx:private") ? SHMEM_CTX_PRIVATE : 0;
    shmem_ctx_t context;
    if (shmem_ctx_create(options, &context) == 0) return context;
    LIMIT("shmem_ctx_create has no room for a context");
    return SHMEM_CTX_DEFAULT;
}

static inline void free_context(shmem_ctx_t context) {
    if (context != SHMEM_CTX_DEFAULT) shmem_ctx_destroy(context);
}

static inline int has_threads(void) {
    int level;
    shmem_query_thread(&level);
    if (level != SHMEM_THREAD_MULTIPLE) SKIP("the library does not provide SHMEM_THREAD_MULTIPLE");
    return level == SHMEM_THREAD_MULTIPLE;
}
