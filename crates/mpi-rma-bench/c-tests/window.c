/* A window is created and freed, with no operation in between.
 *
 * Title: Creation and freeing alone
 * Parameters: window_kind communicator
 */
#include "window.h"

static void test(void) {
    Window w = new_window(64);
    free_window(&w);
}
