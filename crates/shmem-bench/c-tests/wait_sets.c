/* Version 1.5's routines wait for, or test, a set of flags. Flag 1 is left out of the set, and flag 2
 * is set after the others.
 *
 * Title: Waiting for a set of flags
 * Parameters: memory
 * Builds on: test:single/op:set test:wait
 */
#include "job.h"

#if HAS_VERSION_1_5

enum { FLAGS = 4 };

static void test(void) {
    long *flags = new_symmetric(FLAGS);
    int is_left_out[FLAGS] = {0, 1, 0, 0};
    size_t indices[FLAGS];
    EXPECT(shmem_long_test_any(flags, FLAGS, is_left_out, SHMEM_CMP_NE, 0) == SIZE_MAX, 1, "whether shmem_test_any found no flag");
    barrier();

    shmem_long_atomic_set(&flags[3], 13, right);
    shmem_quiet();
    EXPECT(shmem_long_wait_until_any(flags, FLAGS, is_left_out, SHMEM_CMP_NE, 0), 3, "the result of shmem_wait_until_any");
    EXPECT(shmem_long_wait_until_some(flags, FLAGS, indices, is_left_out, SHMEM_CMP_NE, 0), 1, "the result of shmem_wait_until_some");
    EXPECT(indices[0], 3, "the index from shmem_wait_until_some");
    EXPECT(shmem_long_test_all(flags, FLAGS, is_left_out, SHMEM_CMP_NE, 0), 0, "the result of shmem_test_all with one flag set");
    barrier();

    shmem_long_atomic_set(&flags[0], 10, right);
    if (me == 0) usleep(2000);
    shmem_long_atomic_set(&flags[2], 12, right);
    shmem_quiet();
    shmem_long_wait_until_all(flags, FLAGS, is_left_out, SHMEM_CMP_NE, 0);
    EXPECT(flags[2], 12, "the last flag after shmem_wait_until_all");
    long values[FLAGS] = {10, -1, 12, 13};
    EXPECT(shmem_long_test_all_vector(flags, FLAGS, is_left_out, SHMEM_CMP_EQ, values), 1, "the result of shmem_test_all_vector");
    free_symmetric(flags);
}

#else

static void test(void) {
    SKIP("the library is older than OpenSHMEM 1.5");
}

#endif
