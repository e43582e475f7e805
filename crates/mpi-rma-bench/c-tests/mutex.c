/* The ranks share a spin lock in rank 0's window. By default they take it with compare-and-swap.
 *
 * Title: A spin lock
 * Parameters: window_kind
 * Variant tickets: that hands out tickets with MPI_Fetch_and_op
 * Properties: racy
 */
#include "critical_section.h"

enum { HOLDER, NEXT_TICKET, NOW_SERVING };

static void acquire(const Window *w) {
    if (is("variant:tickets")) {
        T ticket = fetch_and_op(w, 0, displacement(w, 0, NEXT_TICKET), MPI_SUM, 1);
        while (load(w, 0, NOW_SERVING) != ticket) let_others_advance();
    } else {
        while (compare_and_swap(w, 0, displacement(w, 0, HOLDER), 0, w->rank + 1) != 0) let_others_advance();
    }
}

static void release(const Window *w) {
    if (is("variant:tickets")) {
        fetch_and_op(w, 0, displacement(w, 0, NOW_SERVING), MPI_SUM, 1);
    } else {
        EXPECT(compare_and_swap(w, 0, displacement(w, 0, HOLDER), w->rank + 1, 0), w->rank + 1, "the holder of the lock");
    }
}

static void test(void) {
    count_under_lock();
}
