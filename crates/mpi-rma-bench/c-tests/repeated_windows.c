/* Windows of changing sizes are created, used and freed many times. One window outlives them all.
 *
 * Title: on windows that are created and freed repeatedly
 * Parameters: op:put,get,acc window_kind
 * Builds on: test:communicators/sync:fence,lock_all test:several_windows test:single/reduce:sum/sync:fence
 */
#include "exchange.h"

static void test(void) {
    Window lasting = new_window(64);
    for (int round = 0; round < repetitions(70); round++) {
        Window w = new_window(64L << round % 11);
        Exchange e = prepare_exchange(&w, round % 2 ? FENCE : LOCK_ALL, 7, GUARD);
        snprintf(e.step, sizeof e.step, "in window number %d, ", round + 1);
        finish_exchange(&e);
        free_window(&w);
    }
    exchange(&lasting, LOCK_ALL);
    free_window(&lasting);
}
