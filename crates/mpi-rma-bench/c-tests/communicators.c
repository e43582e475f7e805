/* The window belongs to a communicator whose ranks may differ from those of MPI_COMM_WORLD.
 *
 * Title: between neighbours in a ring
 * Parameters: op sync window_kind communicator
 * Variant freed_communicator: after the window's communicator was freed
 */
#include "exchange.h"

static void test(void) {
    Window w = plan_window(chosen_kind(), 64);
    MPI_Comm kept = w.comm;
    if (is("variant:freed_communicator")) TRY(MPI_Comm_dup(kept, &w.comm));
    create_window(&w);
    if (is("variant:freed_communicator")) TRY(MPI_Comm_free(&w.comm));
    w.comm = kept;
    exchange(&w, chosen_sync());
    free_window(&w);
}
