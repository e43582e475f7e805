/* This function makes the put or get that the case names, on bytes.
 *
 * Builds on: test:single/datatype:mem,uchar/count:1,7/target:other,self/promise:local,remote
 */
#include "job.h"

static inline int is_get(void) {
    return is("op:get") || is("op:get_nbi");
}

static inline void transfer(void *symmetric, void *local, size_t bytes, int pe) {
    if (is("op:put")) shmem_putmem(symmetric, local, bytes, pe);
    if (is("op:put_nbi")) shmem_putmem_nbi(symmetric, local, bytes, pe);
    if (is("op:get")) shmem_getmem(local, symmetric, bytes, pe);
    if (is("op:get_nbi")) shmem_getmem_nbi(local, symmetric, bytes, pe);
    if (is("op:iput")) shmem_uchar_iput(symmetric, local, 1, 1, bytes, pe);
    if (is("op:iget")) shmem_uchar_iget(local, symmetric, 1, 1, bytes, pe);
}
