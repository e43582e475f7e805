/* The variable SHMEM_SYMMETRIC_SIZE sets the size of the symmetric heap. The program asks for more than
 * the usual default, and allocates most of it.
 *
 * Title: A heap whose size SHMEM_SYMMETRIC_SIZE sets
 * Properties: own_launch
 */
#include "job.h"

static void test(void) {
    unsetenv("SHMEM_SYMMETRIC_HEAP_SIZE");
    unsetenv("SMA_SYMMETRIC_SIZE");
    setenv("SHMEM_SYMMETRIC_SIZE", "671088640", 1);
    shmem_init();
    join_job();
    void *block = shmem_malloc(600 << 20);
    if (!block) report(EVENT_REFUSAL, "shmem_malloc failed: it has no room for 600 MiB in a heap of 640 MiB");
    shmem_free(block);
    shmem_finalize();
}
