/* Records the OpenSHMEM calls of a script on longs, from the allocation of its array until that is freed. */
#include <pshmem.h>
#include <shmem.h>

#include "steps.h"

static int own_rank(void) {
    return pshmem_my_pe();
}

/* The harness allocates its own memory first, and never frees it during a case. */
static long *array;

void *shmem_align(size_t alignment, size_t bytes) {
    array = pshmem_align(alignment, bytes);
    note("begin");
    note("align %zu %zu", alignment, bytes);
    return array;
}

void shmem_free(void *memory) {
    if (memory == array) note("end");
    pshmem_free(memory);
}

#define AT(address) (long)((const long *)(address) - array)
#define LIST(...) __VA_ARGS__

#define RECORD(type, name, parameters, arguments, ...) \
    type shmem_##name parameters {                     \
        note(#name " " __VA_ARGS__);                   \
        return pshmem_##name arguments;                \
    }

/* Records a routine, and its form that takes a context. */
#define BOTH(type, name, parameters, arguments, ...)                      \
    RECORD(type, long_##name, parameters, arguments, __VA_ARGS__)         \
    RECORD(type, ctx_long_##name, (shmem_ctx_t context, LIST parameters), (context, LIST arguments), __VA_ARGS__)

#define TRANSFER(name, remote, local) \
    BOTH(void, name, (long *to, const long *from, size_t count, int pe), (to, from, count, pe), "%ld %d %zu %d", AT(remote), offset(local), count, pe)
TRANSFER(put, to, from)
TRANSFER(put_nbi, to, from)
TRANSFER(get, from, to)
TRANSFER(get_nbi, from, to)

#define STRIDED(name, remote, local)                                                                              \
    BOTH(void, name, (long *to, const long *from, ptrdiff_t to_stride, ptrdiff_t from_stride, size_t count, int pe), \
         (to, from, to_stride, from_stride, count, pe), "%ld %d %td %td %zu %d", AT(remote), offset(local), to_stride, from_stride, count, pe)
STRIDED(iput, to, from)
STRIDED(iget, from, to)

#define UPDATE(type, name) BOTH(type, name, (long *to, long value, int pe), (to, value, pe), "%ld %ld %d", AT(to), value, pe)
UPDATE(void, p)
UPDATE(void, atomic_set)
UPDATE(void, atomic_add)
UPDATE(long, atomic_swap)
UPDATE(long, atomic_fetch_add)
BOTH(long, g, (const long *from, int pe), (from, pe), "%ld %d", AT(from), pe)
BOTH(long, atomic_fetch_inc, (long *to, int pe), (to, pe), "%ld %d", AT(to), pe)
BOTH(long, atomic_compare_swap, (long *to, long expected, long value, int pe), (to, expected, value, pe), "%ld %ld %ld %d", AT(to),
     expected, value, pe)

RECORD(void, long_wait_until, (volatile long *at, int comparison, long value), (at, comparison, value), "%ld %d %ld", AT(at), comparison, value)
RECORD(int, long_test, (volatile long *at, int comparison, long value), (at, comparison, value), "%ld %d %ld", AT(at), comparison, value)
RECORD(int, ctx_create, (long options, shmem_ctx_t *context), (options, context), "%ld", options)
RECORD(void, ctx_destroy, (shmem_ctx_t context), (context), "")
RECORD(void, ctx_quiet, (shmem_ctx_t context), (context), "")
RECORD(void, ctx_fence, (shmem_ctx_t context), (context), "")
RECORD(void, quiet, (void), (), "")
RECORD(void, fence, (void), (), "")
RECORD(void, barrier_all, (void), (), "")
