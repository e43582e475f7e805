/* One PE calls shmem_test_lock in a loop, while another PE holds the lock and then clears it.
 *
 * Title: A loop of shmem_test_lock on a lock that another PE clears
 * Parameters: memory
 * Builds on: test:locks test:test_lock
 */
#include "job.h"

static void test(void) {
    long *lock = new_symmetric(1);
    int ends[] = {0, pes - 1};
    for (int turn = 0; turn < 2; turn++) {
        if (me == ends[turn]) shmem_set_lock(lock);
        barrier();
        if (me == ends[turn]) {
            /* The other PE must have left the barrier, which would otherwise deliver the release. */
            usleep(5000);
            shmem_clear_lock(lock);
        }
        if (me == ends[1 - turn]) {
            while (shmem_test_lock(lock)) sched_yield();
            shmem_clear_lock(lock);
        }
        barrier();
    }
    free_symmetric(lock);
}
