/* Several windows exist at once, and all have an open epoch at the same time.
 *
 * Title: with epochs open on several windows
 * Parameters: op:put,get,acc,fop,rget sync window_kind
 * Builds on: test:communicators
 */
#include "exchange.h"

enum { WINDOWS = 5 };

static void test(void) {
    enum sync sync = chosen_sync();
    Window windows[WINDOWS];
    Exchange exchanges[WINDOWS];
    for (int i = 0; i < WINDOWS; i++) windows[i] = new_window(64 * (i + 1));
    for (int i = 0; i < WINDOWS; i++) {
        exchanges[i] = prepare_exchange(&windows[i], sync, 7, GUARD);
        snprintf(exchanges[i].step, sizeof exchanges[i].step, "in window %d of %d, ", i + 1, WINDOWS);
    }
    for (int i = 0; i < WINDOWS; i++) begin_epoch(&windows[i], sync);
    for (int i = 0; i < WINDOWS; i++) issue_exchange(&exchanges[i]);
    for (int i = WINDOWS - 1; i >= 0; i--) end_epoch(&windows[i], sync);
    for (int i = 0; i < WINDOWS; i++) verify_exchange(&exchanges[i]);

    /* The remaining windows must still work after some have been freed. */
    for (int i = 0; i < WINDOWS; i += 2) free_window(&windows[i]);
    for (int i = 1; i < WINDOWS; i += 2) {
        exchange(&windows[i], sync);
        free_window(&windows[i]);
    }
}
