/* A whole program starts OpenSHMEM and ends. It runs without the settings with which Farside avoids the
 * library's known bugs.
 *
 * Title: A program that calls only shmem_init and shmem_finalize
 * Properties: own_launch no_workarounds
 */
#include "job.h"

static void test(void) {
    shmem_init();
    join_job();
    shmem_finalize();
}
