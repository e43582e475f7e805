/* A network that other traffic slows, on the fake clock of `pace`. The ranks see each other through
 * the file that CROWD names.
 *
 * A put of 4 KiB marks its rank as loading, until that rank's next reduction. Any other put
 * takes slow times as long if some rank is so marked, and one in period then takes stall more.
 */
#include <fcntl.h>
#include <mpi.h>

#include "planted.h"

static atomic_int *loading;
static int is_loading;

int MPI_Init_thread(int *argc, char ***argv, int wanted, int *granted) {
    plant();
    int file = open(getenv("CROWD"), O_RDWR);
    if (ftruncate(file, sizeof *loading)) abort();
    loading = mmap(NULL, sizeof *loading, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    return PMPI_Init_thread(argc, argv, wanted, granted);
}

int MPI_Put(const void *origin, int count, MPI_Datatype type, int rank, MPI_Aint at, int there, MPI_Datatype there_type, MPI_Win win) {
    if (count == 4096) {
        if (!is_loading) ++*loading;
        is_loading = 1;
    } else {
        long slow = setting(getenv("PLANT"), "slow=", 1), extra = ++operations % period ? 0 : stall;
        fake_nanoseconds += 1000 * (*loading ? micros * slow + extra : micros);
    }
    return PMPI_Put(origin, count, type, rank, at, there, there_type, win);
}

/* The ranks reduce the timings of each batch before the next begins. */
int MPI_Iallreduce(const void *ours, void *all, int count, MPI_Datatype type, MPI_Op op, MPI_Comm ranks,
                   MPI_Request *request) {
    if (is_loading) --*loading, is_loading = 0;
    return PMPI_Iallreduce(ours, all, count, type, op, ranks, request);
}
