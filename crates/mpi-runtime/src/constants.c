/* The MPI constants that are macros, and that the mpi crate does not export. */
#include <mpi.h>
#include <string.h>

MPI_Op farside_mpi_replace(void) { return MPI_REPLACE; }
MPI_Op farside_mpi_no_op(void) { return MPI_NO_OP; }
void *farside_mpi_in_place(void) { return MPI_IN_PLACE; }

const int farside_mpi_lock_shared = MPI_LOCK_SHARED;
const int farside_mpi_lock_exclusive = MPI_LOCK_EXCLUSIVE;
const int farside_mpi_max_error_string = MPI_MAX_ERROR_STRING;

#define NAMED(handle) if (!strcmp(name, #handle)) return handle;

/* A predefined datatype by its name in C, or MPI_DATATYPE_NULL. */
MPI_Datatype farside_mpi_datatype(const char *name) {
    NAMED(MPI_CHAR) NAMED(MPI_BYTE) NAMED(MPI_C_BOOL) NAMED(MPI_SIGNED_CHAR) NAMED(MPI_UNSIGNED_CHAR)
    NAMED(MPI_SHORT) NAMED(MPI_UNSIGNED_SHORT) NAMED(MPI_INT) NAMED(MPI_UNSIGNED)
    NAMED(MPI_LONG) NAMED(MPI_UNSIGNED_LONG) NAMED(MPI_LONG_LONG) NAMED(MPI_UNSIGNED_LONG_LONG)
    NAMED(MPI_INT8_T) NAMED(MPI_INT16_T) NAMED(MPI_INT32_T) NAMED(MPI_INT64_T)
    NAMED(MPI_UINT8_T) NAMED(MPI_UINT16_T) NAMED(MPI_UINT32_T) NAMED(MPI_UINT64_T) NAMED(MPI_AINT)
    NAMED(MPI_FLOAT) NAMED(MPI_DOUBLE) NAMED(MPI_LONG_DOUBLE)
    NAMED(MPI_C_FLOAT_COMPLEX) NAMED(MPI_C_DOUBLE_COMPLEX)
    NAMED(MPI_2INT) NAMED(MPI_SHORT_INT) NAMED(MPI_LONG_INT) NAMED(MPI_FLOAT_INT) NAMED(MPI_DOUBLE_INT)
    return MPI_DATATYPE_NULL;
}

/* A predefined reduction by its name in C, or MPI_OP_NULL. */
MPI_Op farside_mpi_reduction(const char *name) {
    NAMED(MPI_REPLACE) NAMED(MPI_NO_OP) NAMED(MPI_SUM) NAMED(MPI_PROD) NAMED(MPI_MIN) NAMED(MPI_MAX)
    NAMED(MPI_BAND) NAMED(MPI_BOR) NAMED(MPI_BXOR) NAMED(MPI_LAND) NAMED(MPI_LOR) NAMED(MPI_LXOR)
    NAMED(MPI_MINLOC) NAMED(MPI_MAXLOC)
    return MPI_OP_NULL;
}

const int farside_mpi_order_c = MPI_ORDER_C;
const int farside_mpi_mode_nocheck = MPI_MODE_NOCHECK;
const int farside_mpi_mode_noprecede = MPI_MODE_NOPRECEDE;
const int farside_mpi_mode_nosucceed = MPI_MODE_NOSUCCEED;
const int farside_mpi_mode_noput = MPI_MODE_NOPUT;
const int farside_mpi_win_model = MPI_WIN_MODEL;
const int farside_mpi_win_unified = MPI_WIN_UNIFIED;
int *farside_mpi_unweighted(void) { return MPI_UNWEIGHTED; }
