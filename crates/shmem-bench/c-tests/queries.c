/* The library says which PEs and addresses are accessible. A pointer from shmem_ptr leads to the same
 * memory as a put does.
 *
 * Title: The queries about PEs and addresses
 * Parameters: memory
 * Builds on: test:single/op:p
 */
#include "job.h"

static void test(void) {
    int major, minor;
    shmem_info_get_version(&major, &minor);
    EXPECT(100 * major + minor >= 100 * SHMEM_MAJOR_VERSION + SHMEM_MINOR_VERSION, 1, "whether the version is at least the header's");
    EXPECT(shmem_pe_accessible(right), 1, "shmem_pe_accessible of the next PE");

    long *memory = new_symmetric(2);
    EXPECT(shmem_addr_accessible(&memory[1], right), 1, "shmem_addr_accessible of symmetric memory");
    shmem_long_p(&memory[0], 100 + me, right);
    memory[1] = 200 + me;
    barrier();
    long *own = shmem_ptr(memory, me);
    if (own) EXPECT(own[0], 100 + left, "a load through shmem_ptr from the PE itself");
    long *remote = shmem_ptr(&memory[1], right);
    if (remote) EXPECT(remote[0], 200 + right, "a load through shmem_ptr from the next PE");
    free_symmetric(memory);
}
