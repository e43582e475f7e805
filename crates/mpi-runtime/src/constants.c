/* The MPI constants that are macros, and that the mpi crate does not export. */
#include <mpi.h>

MPI_Datatype farside_mpi_char(void) { return MPI_CHAR; }
MPI_Datatype farside_mpi_signed_char(void) { return MPI_SIGNED_CHAR; }
MPI_Op farside_mpi_replace(void) { return MPI_REPLACE; }
MPI_Op farside_mpi_no_op(void) { return MPI_NO_OP; }

const int farside_mpi_lock_shared = MPI_LOCK_SHARED;
const int farside_mpi_lock_exclusive = MPI_LOCK_EXCLUSIVE;
const int farside_mpi_max_error_string = MPI_MAX_ERROR_STRING;
