/* Faults in OpenSHMEM's transfers and 64-bit atomics, with and without a context. */
#include <pshmem.h>
#include <shmem.h>

#include "planted.h"

/* The driver's own messages are transfers too, within the first block of the heap. They pass untouched. */
static char *mailbox;
static size_t mailbox_size;

static int is_in_mailbox(const void *address) {
    return (const char *)address >= mailbox && (const char *)address < mailbox + mailbox_size;
}

static char *latest_block;

static long offset_of(const void *address) {
    return (const char *)address - latest_block;
}

/* Like `admit`, for an operation on `address`. */
static long admit_at(const void *address, size_t size) {
    long number = admit(size);
    return affects(LOSE, number, offset_of(address)) ? -1 : number;
}

void *shmem_align(size_t alignment, size_t size) {
    void *block = pshmem_align(alignment, size);
    if (!mailbox) mailbox = block, mailbox_size = size;
    latest_block = block;
    return lacks(NO_ROOM, size) ? NULL : block;
}

void shmem_free(void *block) {
    case_ends();
    pshmem_free(block);
}

void shmem_init(void) {
    plant();
    pshmem_init();
}

int shmem_init_thread(int wanted, int *granted) {
    plant();
    int code = pshmem_init_thread(wanted, granted);
    if (fault == NO_THREADS) *granted = SHMEM_THREAD_SINGLE;
    return code;
}

void shmem_finalize(void) {
    report();
    pshmem_finalize();
}

#define LIST(...) __VA_ARGS__

/* Defines both forms of a call. `body` gets the real function, and the context if any. */
#define BOTH(result, name, parameters, body)                                    \
    result shmem_##name(LIST parameters) { body(pshmem_##name, ()) }            \
    result shmem_ctx_##name(shmem_ctx_t ctx, LIST parameters) { body(pshmem_ctx_##name, (ctx, )) }

#define TRANSFER (void *to, const void *from, size_t size, int pe)

#define PUT(real, first)                                                        \
    int early = 0;                                                              \
    if (!is_in_mailbox(to)) {                                                   \
        long number = admit_at(to, size);                                       \
        if (number < 0) return;                                                 \
        tamper(number, from, size);                                             \
        early = too_early(number, offset_of(to));                               \
        size += too_long(number, offset_of(to));                                \
    }                                                                           \
    real(LIST first (char *)to - early, (char *)from - early, size, pe);

#define GET_NBI(real, first)                                                    \
    if (is_in_mailbox(from)) return real(LIST first to, from, size, pe);        \
    long number = admit_at(from, size);                                         \
    if (number < 0) return;                                                     \
    fetching(number, to, size);                                                 \
    int early = too_early(number, offset_of(from));                             \
    size += too_long(number, offset_of(from));                                  \
    real(LIST first (char *)to - early, (char *)from - early, size, pe);

#define GET(real, first) GET_NBI(real, first) landed();

BOTH(void, putmem, TRANSFER, PUT)
BOTH(void, putmem_nbi, TRANSFER, PUT)
BOTH(void, getmem, TRANSFER, GET)
BOTH(void, getmem_nbi, TRANSFER, GET_NBI)

void shmem_quiet(void) {
    pshmem_quiet();
    landed();
}

void shmem_ctx_quiet(shmem_ctx_t ctx) {
    pshmem_ctx_quiet(ctx);
    landed();
}

#define FETCHING(call)                                                          \
    long number = admit_at(at, 8);                                              \
    long long fetched = number < 0 ? 0 : call;                                  \
    tamper(number, &fetched, 8);                                                \
    return fetched;

#define FETCH(real, first) FETCHING(real(LIST first at, pe))
#define FETCH_WITH(real, first) FETCHING(real(LIST first at, value, pe))
#define COMPARE_SWAP(real, first) FETCHING(real(LIST first at, expected, value, pe))

#define UPDATE_WITH(real, first)                                                \
    long number = admit_at(at, 8);                                              \
    tamper(number, &value, 8);                                                  \
    if (number >= 0) real(LIST first at, value, pe);

#define INCREMENT(real, first)                                                  \
    if (admit_at(at, 8) >= 0) real(LIST first at, pe);

BOTH(long long, longlong_atomic_fetch, (const long long *at, int pe), FETCH)
BOTH(long long, longlong_atomic_fetch_inc, (long long *at, int pe), FETCH)
BOTH(long long, longlong_atomic_fetch_add, (long long *at, long long value, int pe), FETCH_WITH)
BOTH(long long, longlong_atomic_swap, (long long *at, long long value, int pe), FETCH_WITH)
BOTH(long long, longlong_atomic_compare_swap, (long long *at, long long expected, long long value, int pe), COMPARE_SWAP)
BOTH(void, longlong_atomic_add, (long long *at, long long value, int pe), UPDATE_WITH)
BOTH(void, longlong_atomic_set, (long long *at, long long value, int pe), UPDATE_WITH)
BOTH(void, longlong_atomic_inc, (long long *at, int pe), INCREMENT)

/* A collective's result is damaged once it is whole. Under `drop`, no barrier waits. */
#define GROUP int start, int log_stride, int pes

void shmem_barrier(GROUP, long *sync) {
    admit(0);
    if (fault != DROP) pshmem_barrier(start, log_stride, pes, sync);
}

#define COLLECTIVE(name, parts, parameters, ...)                                \
    void shmem_##name parameters {                                              \
        long number = admit(4 * count);                                         \
        if (affects(LOSE, number, 0)) return;                                   \
        pshmem_##name(to, from, count, __VA_ARGS__, sync);                      \
        if (affects(OVERRUN, number, 0)) ((char *)to)[4 * count * parts] = 0;   \
        tamper(number, (char *)to + 4 * count * (parts - 1), 4 * count);        \
    }

#define BUFFERS void *to, const void *from, size_t count

COLLECTIVE(broadcast32, 1, (BUFFERS, int root, GROUP, long *sync), root, start, log_stride, pes)
COLLECTIVE(collect32, pes, (BUFFERS, GROUP, long *sync), start, log_stride, pes)
COLLECTIVE(fcollect32, pes, (BUFFERS, GROUP, long *sync), start, log_stride, pes)
COLLECTIVE(float_sum_to_all, 1, (float *to, const float *from, int count, GROUP, float *work, long *sync), start,
           log_stride, pes, work)
