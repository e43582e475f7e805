/* One epoch has thousands of operations on one element each, which is more than a library's queues hold.
 *
 * Title: thousands of times in one epoch
 * Parameters: op sync window_kind
 * Builds on: test:communicators test:single/reduce:sum/count:1/backlog:yes/request:wait,sync
 * Seconds: 2
 */
#include "operation.h"

enum { COUNT = 4096 };

static void test(void) {
    static T origins[COUNT], results[COUNT];
    static Operation operations[COUNT];
    static MPI_Request requests[COUNT];
    enum op op = chosen_op();
    enum sync sync = chosen_sync();
    int count = repetitions(COUNT);
    Window w = new_window(COUNT);
    begin_local_access(&w, sync);
    for (int i = 0; i < count; i++) w.memory[i] = pattern(w.rank, i, 0);
    end_local_access(&w, sync);
    TRY(MPI_Barrier(w.comm));

    begin_epoch(&w, sync);
    for (int i = 0; i < count; i++) {
        origins[i] = 1000 + i;
        results[i] = 0;
        operations[i] = contiguous(op, &origins[i], &results[i], 1, w.right, displacement(&w, w.right, i));
        operations[i].compare = pattern(w.right, i, 0);
        issue(&operations[i], w.win);
        requests[i] = operations[i].request;
        progress();
    }
    static MPI_Status statuses[COUNT];
    for (int is_done = 0; !is_done; sched_yield()) TRY(MPI_Testall(count, requests, &is_done, statuses));
    end_epoch(&w, sync);

    begin_local_access(&w, sync);
    for (int i = 0; i < count; i++) {
        EXPECT(w.memory[i], updated(op, pattern(w.rank, i, 0), 1000 + i), "window[%d]", i);
        if (fetches(op)) EXPECT(results[i], pattern(w.right, i, 0), "result[%d]", i);
    }
    end_local_access(&w, sync);
    free_window(&w);
}
