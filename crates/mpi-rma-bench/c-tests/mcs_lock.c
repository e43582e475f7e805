/* The ranks share a queue lock after Mellor-Crummey and Scott (MCS). Each waits on its own window.
 *
 * Title: An MCS lock
 * Parameters: window_kind
 * Properties: racy
 */
#include "critical_section.h"

/* Ranks are stored as their number plus one, so that 0 means none. Only rank 0's TAIL is used. */
enum { TAIL, SUCCESSOR, IS_GRANTED };

static void acquire(const Window *w) {
    swap(w, w->rank, SUCCESSOR, 0);
    swap(w, w->rank, IS_GRANTED, 0);
    T predecessor = swap(w, 0, TAIL, w->rank + 1);
    if (predecessor == 0) return;
    swap(w, predecessor - 1, SUCCESSOR, w->rank + 1);
    while (!load(w, w->rank, IS_GRANTED)) let_others_advance();
}

static void release(const Window *w) {
    if (compare_and_swap(w, 0, displacement(w, 0, TAIL), w->rank + 1, 0) == w->rank + 1) return;
    T successor;
    while (!(successor = load(w, w->rank, SUCCESSOR))) let_others_advance();
    swap(w, successor - 1, IS_GRANTED, 1);
}

static void test(void) {
    count_under_lock();
}
