/* Epochs without any operation are opened and closed. The window must work afterwards.
 *
 * Title: Epochs with no operations
 * Parameters: sync window_kind communicator
 * Builds on: test:communicators
 */
#include "exchange.h"

static void test(void) {
    enum sync sync = chosen_sync();
    Window w = new_window(64);
    for (int round = 0; round < 3; round++) {
        begin_epoch(&w, sync);
        end_epoch(&w, sync);
    }
    exchange(&w, sync);
    free_window(&w);
}
