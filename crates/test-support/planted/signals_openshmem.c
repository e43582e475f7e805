/* OpenSHMEM 1.5's puts with a signal, for a library that lacks them. SIGNALS has one of:
 *   right      as the standard says
 *   trailing   the data follows 20 ms after its signal; so it does after a fence and a flag
 *   empty      the signal comes, and the data never
 *   silent     the data comes, and the signal never
 */
#include <pshmem.h>
#include <shmem.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int is(const char *habit) {
    return !strcmp(getenv("SIGNALS"), habit);
}

void shmem_putmem_signal(void *to, const void *from, size_t size, uint64_t *flag, uint64_t value, int op, int pe) {
    if (is("right") || is("silent")) pshmem_putmem(to, from, size, pe), pshmem_fence();
    if (!is("silent")) pshmem_ulong_atomic_add(flag, value, pe);
    if (is("trailing")) pshmem_quiet(), usleep(20000), pshmem_putmem(to, from, size, pe), pshmem_quiet();
}

void shmem_putmem_signal_nbi(void *to, const void *from, size_t size, uint64_t *flag, uint64_t value, int op, int pe) {
    shmem_putmem_signal(to, from, size, flag, value, op, pe);
}

/* A put of 24 bytes waits here for the flag that should follow it. */
static struct { void *to; const void *from; } held;

void shmem_putmem(void *to, const void *from, size_t size, int pe) {
    if (is("trailing") && size == 24) held.to = to, held.from = from;
    else pshmem_putmem(to, from, size, pe);
}

void shmem_ulong_atomic_add(unsigned long *flag, unsigned long value, int pe) {
    if (held.to) shmem_putmem_signal(held.to, held.from, 24, flag, value, 0, pe), held.to = NULL;
    else pshmem_ulong_atomic_add(flag, value, pe);
}

/* A non-blocking put of 24 bytes is made only when the next one is, whatever comes between. */
void shmem_putmem_nbi(void *to, const void *from, size_t size, int pe) {
    static struct { void *to; const void *from; int pe; } earlier;
    if (!is("trailing") || size != 24) return pshmem_putmem_nbi(to, from, size, pe);
    if (earlier.to) pshmem_putmem_nbi(earlier.to, earlier.from, size, earlier.pe);
    earlier.to = to;
    earlier.from = from;
    earlier.pe = pe;
}
