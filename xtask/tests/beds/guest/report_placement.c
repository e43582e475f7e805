/* When this library is preloaded, each rank asks the kernel where it is whenever it frees the memory
 * of a case. It appends a line to $PLACEMENT_LOG.RANK: the number of CPUs that the thread may run
 * on, the CPU that it is on, and the NUMA nodes of the start and the middle of that memory. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The memory of the test's cases has a size in this range, unlike the harness's mailboxes. */
enum { MIN_BYTES = 100000, MAX_BYTES = 120000 };

static char *memory;
static size_t memory_bytes;

static void remember(void *start, size_t bytes) {
    if (bytes < MIN_BYTES || bytes > MAX_BYTES) return;
    memory = start;
    memory_bytes = bytes;
}

static int node_of(void *address) {
    int node = -1;
    syscall(SYS_get_mempolicy, &node, NULL, 0, address, MPOL_F_NODE | MPOL_F_ADDR);
    return node;
}

static void report(void) {
    if (memory == NULL) return;
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    char path[256];
    snprintf(path, sizeof path, "%s.%s", getenv("PLACEMENT_LOG"), getenv("OMPI_COMM_WORLD_RANK"));
    FILE *log = fopen(path, "a");
    fprintf(log, "%d %d ", CPU_COUNT(&allowed), sched_getcpu());
    fprintf(log, "%d %d\n", node_of(memory), node_of(memory + memory_bytes / 2));
    fclose(log);
    memory = NULL;
}

#define NEXT(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

/* Open MPI's handles are pointers. */
int MPI_Win_allocate(long bytes, int unit, void *info, void *communicator, void **base, void *window) {
    int status = NEXT(MPI_Win_allocate)(bytes, unit, info, communicator, base, window);
    remember(*base, bytes);
    return status;
}

int MPI_Win_free(void *window) {
    report();
    return NEXT(MPI_Win_free)(window);
}

void *shmem_align(size_t alignment, size_t bytes) {
    void *start = NEXT(shmem_align)(alignment, bytes);
    remember(start, bytes);
    return start;
}

void shmem_free(void *start) {
    if (start == memory) report();
    NEXT(shmem_free)(start);
}
