/* Two attached regions touch each other, and one operation covers the end of the first and the start
 * of the second. The standard asks only that the target buffer fit in attached memory.
 *
 * Title: across two adjacent regions of a dynamic window
 * Parameters: op:put,get,acc,gacc
 * Builds on: test:communicators/window_kind:dynamic test:single/reduce:sum/window_kind:dynamic test:two_regions
 */
#include "exchange.h"

enum { LENGTH = 2048 };

static void test(void) {
    Window w = plan_window(DYNAMIC, LENGTH);
    w.memory = allocate(2 * LENGTH * sizeof(T));
    create_window(&w);
    TRY(MPI_Win_attach(w.win, w.memory + LENGTH, LENGTH * sizeof(T)));
    w.length = 2 * LENGTH;
    for (int rank = 0; rank < w.size; rank++) w.parts[rank].length = 2 * LENGTH;

    Exchange e = prepare_exchange(&w, LOCK_ALL, 32, LENGTH - 16);
    finish_exchange(&e);
    TRY(MPI_Win_detach(w.win, w.memory + LENGTH));
    free_window(&w);
    free(w.memory);
}
