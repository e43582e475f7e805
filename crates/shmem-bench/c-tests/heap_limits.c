/* An allocation that cannot be met returns a null pointer, and so does one of size zero. Version 1.4
 * says the latter only of shmem_calloc.
 *
 * Title: An allocation that must return a null pointer
 * Variant zero_calloc: from shmem_calloc, with no elements
 * Variant zero_malloc: from shmem_malloc, with size zero
 */
#include "job.h"

static void test(void) {
    void *block;
    if (is("variant:zero_calloc")) {
        block = shmem_calloc(0, sizeof(long));
    } else if (is("variant:zero_malloc")) {
        block = shmem_malloc(0);
    } else {
        block = shmem_malloc((size_t)1 << 60);
    }
    if (block && is("variant:zero_malloc") && !HAS_VERSION_1_5) {
        LIMIT("shmem_malloc(0) does not return a null pointer, which version 1.5 requires");
    } else {
        EXPECT(block == NULL, 1, "whether the result is a null pointer");
    }
    shmem_free(block);
    /* The heap must still work. */
    free_symmetric(new_symmetric(8));
}
