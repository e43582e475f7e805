/* The ranks' parts of the window differ. The operation reaches the last element of the target's part.
 *
 * Title: at the end of a window whose parts differ by rank
 * Parameters: op:put,get,acc,gacc,fop,cas sync:lock_all,fence,pscw,lock window_kind
 * Variant some_empty: where every other part is empty
 * Variant first_empty: where the first part is empty
 * Variant all_empty: where all parts are empty
 * Variant units: where the displacement units differ
 * Builds on: test:communicators
 */
#include "exchange.h"

static void test(void) {
    static const int units[] = {12, 1, 8, 4};
    Window w = plan_window(chosen_kind(), 0);
    /* Each length is a multiple of 64 bytes. The operation starts at a multiple of every unit. */
    w.length = 48 * (1 + 23 * w.rank);
    if (is("variant:some_empty") && w.rank % 2 == 1) w.length = 0;
    if (is("variant:first_empty") && w.rank == 0) w.length = 0;
    if (is("variant:all_empty")) w.length = 0;
    if (is("variant:units")) w.unit = units[w.rank % 4];
    create_window(&w);
    Exchange e = prepare_exchange(&w, chosen_sync(), 6, 0);
    finish_exchange(&e);
    free_window(&w);
}
