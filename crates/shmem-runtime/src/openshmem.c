/* This file exports the values that differ between OpenSHMEM implementations and that only their headers define. */
#include <shmem.h>
#include <stdio.h>
#include <string.h>
#ifdef OSHMEM_MAJOR_VERSION
#include <mpi.h>
#endif

const int farside_shmem_thread_funneled = SHMEM_THREAD_FUNNELED;
const int farside_shmem_thread_multiple = SHMEM_THREAD_MULTIPLE;
const int farside_shmem_cmp_eq = SHMEM_CMP_EQ;
const int farside_shmem_cmp_ne = SHMEM_CMP_NE;
const int farside_shmem_cmp_gt = SHMEM_CMP_GT;
const int farside_shmem_cmp_ge = SHMEM_CMP_GE;
const int farside_shmem_cmp_lt = SHMEM_CMP_LT;
const int farside_shmem_cmp_le = SHMEM_CMP_LE;
const long farside_shmem_ctx_serialized = SHMEM_CTX_SERIALIZED;
const long farside_shmem_ctx_private = SHMEM_CTX_PRIVATE;

/* The initial value and length of a collective's pSync array, and the minimum length of pWrk. */
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
const long farside_shmem_sync_value = SHMEM_SYNC_VALUE;
const size_t farside_shmem_sync_longs = LARGER(LARGER(SHMEM_BARRIER_SYNC_SIZE, SHMEM_BCAST_SYNC_SIZE),
                                               LARGER(SHMEM_COLLECT_SYNC_SIZE, SHMEM_REDUCE_SYNC_SIZE));
const size_t farside_shmem_least_work = SHMEM_REDUCE_MIN_WRKDATA_SIZE;

/* A program built with older headers may still run on a later Open MPI that has signals. That library uses 2. */
#if defined(SHMEM_SIGNAL_ADD) || SHMEM_MAJOR_VERSION * 100 + SHMEM_MINOR_VERSION >= 105
const int farside_shmem_signal_add = SHMEM_SIGNAL_ADD;
#else
const int farside_shmem_signal_add = 2;
#endif

shmem_ctx_t farside_shmem_default_context(void) { return SHMEM_CTX_DEFAULT; }

/* Open MPI's OpenSHMEM needs the libmpi that it came with. These give that library's major version and
 * the address of one of its functions. */
#ifdef OSHMEM_MAJOR_VERSION
const int farside_shmem_open_mpi = OSHMEM_MAJOR_VERSION;
const void *farside_shmem_mpi_function(void) { return (const void *)MPI_Get_library_version; }
#else
const int farside_shmem_open_mpi = 0;
const void *farside_shmem_mpi_function(void) { return NULL; }
#endif

/* Writes the implementation's name and version. The library need not be started. */
void farside_shmem_name(char *out, size_t room) {
#ifdef OSHMEM_MAJOR_VERSION
    /* Open MPI's vendor string is only a web address. */
    char name[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(name, &length);
    name[strcspn(name, ",")] = 0;
#else
    const char *name = SHMEM_VENDOR_STRING;
#endif
    snprintf(out, room, "%.200s OpenSHMEM %d.%d", name, SHMEM_MAJOR_VERSION, SHMEM_MINOR_VERSION);
}
