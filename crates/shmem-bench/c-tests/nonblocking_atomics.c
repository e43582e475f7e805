/* A non-blocking atomic of version 1.5 has fetched its value, and updated its target, after a quiet.
 *
 * Title: as a non-blocking atomic
 * Parameters: op:fetch,swap,compare_swap,fetch_inc,fetch_add,fetch_and,fetch_or,fetch_xor memory
 * Builds on: test:single/datatype:ulong
 */
#include "job.h"

/* Open MPI 5 has these routines, although it claims only version 1.4. */
#if HAS_VERSION_1_5 || defined(SHMEM_SIGNAL_SET)

enum { COUNT = 32, OLD = 0x5c, OPERAND = 0x36 };

static void start(unsigned long *fetched, unsigned long *target, unsigned long old) {
    if (is("op:fetch")) shmem_ulong_atomic_fetch_nbi(fetched, target, right);
    if (is("op:swap")) shmem_ulong_atomic_swap_nbi(fetched, target, OPERAND, right);
    if (is("op:compare_swap")) shmem_ulong_atomic_compare_swap_nbi(fetched, target, old, OPERAND, right);
    if (is("op:fetch_inc")) shmem_ulong_atomic_fetch_inc_nbi(fetched, target, right);
    if (is("op:fetch_add")) shmem_ulong_atomic_fetch_add_nbi(fetched, target, OPERAND, right);
    if (is("op:fetch_and")) shmem_ulong_atomic_fetch_and_nbi(fetched, target, OPERAND, right);
    if (is("op:fetch_or")) shmem_ulong_atomic_fetch_or_nbi(fetched, target, OPERAND, right);
    if (is("op:fetch_xor")) shmem_ulong_atomic_fetch_xor_nbi(fetched, target, OPERAND, right);
}

static unsigned long updated(unsigned long old) {
    if (is("op:fetch")) return old;
    if (is("op:fetch_inc")) return old + 1;
    if (is("op:fetch_add")) return old + OPERAND;
    if (is("op:fetch_and")) return old & OPERAND;
    if (is("op:fetch_or")) return old | OPERAND;
    if (is("op:fetch_xor")) return old ^ OPERAND;
    return OPERAND;
}

static void test(void) {
    unsigned long *targets = (unsigned long *)new_symmetric(COUNT);
    unsigned long fetched[COUNT] = {0};
    for (int i = 0; i < COUNT; i++) targets[i] = OLD + i;
    barrier();
    for (int i = 0; i < COUNT; i++) start(&fetched[i], &targets[i], OLD + i);
    shmem_quiet();
    for (int i = 0; i < COUNT; i++) EXPECT(fetched[i], OLD + i, "after shmem_quiet, fetched[%d]", i);
    barrier();
    for (int i = 0; i < COUNT; i++) EXPECT(targets[i], updated(OLD + i), "target[%d]", i);
    free_symmetric((long *)targets);
}

#else

static void test(void) {
    SKIP("the library is older than OpenSHMEM 1.5");
}

#endif
