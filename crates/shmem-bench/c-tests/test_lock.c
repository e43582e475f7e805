/* One call of shmem_test_lock must take a free lock, and must not take a lock that another PE holds.
 *
 * Title: One call of shmem_test_lock
 * Parameters: memory
 * Builds on: test:locks
 */
#include "job.h"

static void test(void) {
    long *lock = new_symmetric(1);
    int ends[] = {0, pes - 1};
    for (int turn = 0; turn < 2; turn++) {
        int has_lock = me == ends[turn] && shmem_test_lock(lock) == 0;
        if (me == ends[turn]) EXPECT(has_lock, 1, "whether shmem_test_lock took a free lock");
        barrier();
        if (me == ends[1 - turn]) EXPECT(shmem_test_lock(lock), 1, "the result of shmem_test_lock on a held lock");
        barrier();
        if (has_lock) shmem_clear_lock(lock);
        barrier();
    }
    free_symmetric(lock);
}
