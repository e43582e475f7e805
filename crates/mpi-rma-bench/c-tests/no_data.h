/* This function checks that an operation which moves no data succeeds and changes nothing.
 *
 * Builds on: test:communicators
 */
#include "operation.h"

enum { UNCHANGED = 5 };

static inline void expect_no_effect(const Window *w, Operation *operation) {
    enum sync sync = chosen_sync();
    set_window(w, sync, UNCHANGED);
    begin_epoch(w, sync);
    issue_and_wait(operation, w->win);
    end_epoch(w, sync);
    begin_local_access(w, sync);
    for (long i = 0; i < w->length; i++) EXPECT(w->memory[i], UNCHANGED, "window[%ld]", i);
    end_local_access(w, sync);
}
