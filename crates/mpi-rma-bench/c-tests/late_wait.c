/* The epoch ends before the program waits for the operation's request, which the standard allows.
 *
 * Title: whose request is tested after the epoch
 * Parameters: op:rput,rget,racc,rgacc sync window_kind
 * Builds on: test:communicators test:single/reduce:sum/request:sync,test
 */
#include "exchange.h"

static void test(void) {
    enum sync sync = chosen_sync();
    Window w = new_window(64);
    Exchange e = prepare_exchange(&w, sync, 7, GUARD);
    begin_epoch(&w, sync);
    issue(&e.operation, w.win);
    end_epoch(&w, sync);
    int index;
    for (int is_done = 0; !is_done; sched_yield())
        TRY(MPI_Testany(1, &e.operation.request, &index, &is_done, MPI_STATUS_IGNORE));
    EXPECT(e.operation.request == MPI_REQUEST_NULL, 1, "whether the completed request became MPI_REQUEST_NULL");
    verify_exchange(&e);
    free_window(&w);
}
