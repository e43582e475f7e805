/* Each rank's part of the window has from 1 to 9 elements, so parts that the library lays out one after
 * another do not start at aligned addresses.
 *
 * Title: on a window of a few elements
 * Parameters: op:put,get,acc,fop window_kind
 * Builds on: test:single/reduce:sum/shifted_window:yes test:window_sizes
 */
#include "exchange.h"

static void test(void) {
    for (int length = 1; length <= repetitions(9); length++) {
        Window w = new_window(length);
        Exchange e = prepare_exchange(&w, chosen_sync(), length, 0);
        snprintf(e.step, sizeof e.step, "with %d elements on each rank, ", length);
        finish_exchange(&e);
        free_window(&w);
    }
}
