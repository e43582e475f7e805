/* An OpenSHMEM with one fault that `check` must find and name. FAULTY is one of:
 *   short      shmem_int_put leaves out its last element
 *   spill      shmem_long_iput and shmem_iput64 ignore the target's stride
 *   context    shmem_ctx_long_atomic_add is dropped
 *   overtake   shmem_long_put waits until the next quiet, whatever fence comes between
 *   impatient  shmem_long_wait_until returns at once
 *   split      shmem_long_atomic_fetch_add is a read, a pause and a write
 *   lossy      shmem_putmem, shmem_long_p and their relatives in the tests in C write a wrong value
 *   unlocked   a lock admits everyone
 *   endless    an allocation that the heap has no room for succeeds
 */
#include <pshmem.h>
#include <shmem.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int is(const char *fault) {
    return !strcmp(getenv("FAULTY"), fault);
}

void shmem_int_put(int *to, const int *from, size_t count, int pe) {
    pshmem_int_put(to, from, count - (count && is("short")), pe);
}

void shmem_long_iput(long *to, const long *from, ptrdiff_t to_stride, ptrdiff_t from_stride, size_t count, int pe) {
    pshmem_long_iput(to, from, is("spill") ? 1 : to_stride, from_stride, count, pe);
}

void shmem_iput64(void *to, const void *from, ptrdiff_t to_stride, ptrdiff_t from_stride, size_t count, int pe) {
    shmem_long_iput(to, from, to_stride, from_stride, count, pe);
}

void shmem_ctx_long_atomic_add(shmem_ctx_t context, long *at, long value, int pe) {
    if (!is("context")) pshmem_ctx_long_atomic_add(context, at, value, pe);
}

static struct { long *to, values[64]; size_t count; int pe; } held;

void shmem_long_put(long *to, const long *from, size_t count, int pe) {
    if (!is("overtake") || count > 64) return pshmem_long_put(to, from, count, pe);
    held.to = to, held.count = count, held.pe = pe;
    memcpy(held.values, from, count * sizeof *from);
}

/* It is slow, so that the target looks first. */
void shmem_quiet(void) {
    if (held.count) usleep(20000), pshmem_long_put(held.to, held.values, held.count, held.pe);
    held.count = 0;
    pshmem_quiet();
}

void shmem_long_wait_until(volatile long *at, int comparison, long value) {
    if (!is("impatient")) pshmem_long_wait_until(at, comparison, value);
}

long shmem_long_atomic_fetch_add(long *at, long value, int pe) {
    if (!is("split")) return pshmem_long_atomic_fetch_add(at, value, pe);
    long old = pshmem_long_atomic_fetch(at, pe);
    usleep(1);
    pshmem_long_atomic_swap(at, old + value, pe);
    return old;
}

/* An empty put writes a byte, if it has somewhere to write it. */
void shmem_putmem(void *to, const void *from, size_t bytes, int pe) {
    if (!is("lossy")) return pshmem_putmem(to, from, bytes, pe);
    if (to) pshmem_putmem(to, "?", 1, pe);
}

void shmem_long_p(long *to, long value, int pe) {
    pshmem_long_p(to, value + is("lossy"), pe);
}

void shmem_ctx_long_p(shmem_ctx_t context, long *to, long value, int pe) {
    pshmem_ctx_long_p(context, to, value + is("lossy"), pe);
}

void shmem_ctx_long_put_nbi(shmem_ctx_t context, long *to, const long *from, size_t count, int pe) {
    if (!is("lossy")) pshmem_ctx_long_put_nbi(context, to, from, count, pe);
}

void shmem_long_atomic_set(long *to, long value, int pe) {
    pshmem_long_atomic_set(to, value + is("lossy"), pe);
}

/* A get is slow, so that another PE has the time to enter the critical section. */
long shmem_long_g(const long *from, int pe) {
    long value = pshmem_long_g(from, pe);
    if (is("unlocked")) usleep(100);
    return value;
}

void shmem_set_lock(volatile long *lock) {
    if (!is("unlocked")) pshmem_set_lock(lock);
}

int shmem_test_lock(volatile long *lock) {
    return is("unlocked") ? 0 : pshmem_test_lock(lock);
}

void shmem_clear_lock(volatile long *lock) {
    if (!is("unlocked")) pshmem_clear_lock(lock);
}

void *shmem_malloc(size_t bytes) {
    return pshmem_malloc(is("endless") && bytes >> 50 ? 8 : bytes);
}
