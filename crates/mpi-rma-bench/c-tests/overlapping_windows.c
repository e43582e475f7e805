/* Two windows expose the same memory. They are used in turn, and one is freed before the other.
 *
 * Title: on two windows over the same memory
 * Parameters: op:put,get,acc,fop,cas window_kind:allocate,create,dynamic
 * Builds on: test:communicators/window_kind:allocate,create,dynamic
 */
#include "exchange.h"

static void test(void) {
    Window first = new_window(64);
    Window second = plan_window(CREATED, 64);
    second.memory = first.memory;
    create_window(&second);
    /* In the separate memory model, each window may have its own public copy. */
    if (on_any_rank(!is_unified(&first) || !is_unified(&second), world)) {
        SKIP("the windows have the separate memory model");
    } else {
        for (int round = 0; round < 4; round++) exchange(round % 2 ? &second : &first, LOCK_ALL);
    }
    free_window(&second);
    exchange(&first, LOCK_ALL);
    free_window(&first);
}
