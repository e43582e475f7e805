/* Counts the collective calls that rank 0 makes over the whole job, and prints the count in
 * MPI_Finalize.
 */
#include <mpi.h>
#include <stdio.h>

static long collectives;

static void count(MPI_Comm ranks) {
    if (ranks == MPI_COMM_WORLD) collectives++;
}

int MPI_Ibarrier(MPI_Comm ranks, MPI_Request *request) {
    count(ranks);
    return PMPI_Ibarrier(ranks, request);
}

int MPI_Ibcast(void *data, int length, MPI_Datatype type, int root, MPI_Comm ranks, MPI_Request *request) {
    count(ranks);
    return PMPI_Ibcast(data, length, type, root, ranks, request);
}

int MPI_Iallreduce(const void *own, void *result, int length, MPI_Datatype type, MPI_Op op, MPI_Comm ranks,
                   MPI_Request *request) {
    count(ranks);
    return PMPI_Iallreduce(own, result, length, type, op, ranks, request);
}

int MPI_Comm_split(MPI_Comm ranks, int colour, int key, MPI_Comm *part) {
    count(ranks);
    return PMPI_Comm_split(ranks, colour, key, part);
}

int MPI_Finalize(void) {
    int rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) fprintf(stderr, "collectives: %ld\n", collectives);
    return PMPI_Finalize();
}
