/* MPI_PROC_NULL is a valid target of every operation. The operation then does nothing.
 *
 * Title: with MPI_PROC_NULL as the target
 * Parameters: op sync window_kind
 */
#include "no_data.h"

static void test(void) {
    Window w = new_window(64);
    T origin = 1;
    T result = 2;
    Operation operation = contiguous(chosen_op(), &origin, &result, 1, MPI_PROC_NULL, 0);
    operation.compare = UNCHANGED;
    expect_no_effect(&w, &operation);
    EXPECT(result, 2, "the result buffer");
    free_window(&w);
}
