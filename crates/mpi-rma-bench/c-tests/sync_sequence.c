/* One window is used under the case's kind of synchronisation, and under each other kind in between.
 *
 * Title: in turn with other kinds of synchronisation on one window
 * Parameters: op:put,get,acc sync window_kind
 * Builds on: test:communicators/sync:fence,pscw,pscw_test,lock,exclusive,lock_all,flush,flush_all,flush_local,flush_local_all
 * Builds on: test:single/reduce:sum/sync:fence,pscw,pscw_test,lock,exclusive,lock_all,flush,flush_all,flush_local,flush_local_all
 */
#include "exchange.h"

static void exchange_after(const Window *w, enum sync previous, enum sync sync) {
    Exchange e = prepare_exchange(w, sync, 7, GUARD);
    snprintf(e.step, sizeof e.step, "under %s after %s, ", sync_names[sync], sync_names[previous]);
    finish_exchange(&e);
}

static void test(void) {
    enum sync sync = chosen_sync();
    Window w = new_window(64);
    exchange(&w, sync);
    for (enum sync other = 0; other < SYNCS; other++) {
        exchange_after(&w, sync, other);
        exchange_after(&w, other, sync);
    }
    free_window(&w);
}
