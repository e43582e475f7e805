/* The standard allows MPI_PROC_NULL in communication calls, but asks for a non-negative rank in
 * MPI_Win_lock. Some libraries accept it there too, and programs rely on that. An error code is
 * therefore reported as a limit, and only a crash or a hang is a failure.
 *
 * Title: Locking MPI_PROC_NULL
 */
#include "window.h"

static void test(void) {
    Window w = new_window(64);
    if (MPI_Win_lock(MPI_LOCK_SHARED, MPI_PROC_NULL, 0, w.win) != MPI_SUCCESS ||
        MPI_Win_unlock(MPI_PROC_NULL, w.win) != MPI_SUCCESS)
        LIMIT("MPI_Win_lock does not accept MPI_PROC_NULL");
    free_window(&w);
}
