/* Each thread of a rank has its own window, and opens and closes its own epochs.
 *
 * Title: Threads that each synchronise their own window
 * Parameters: sync:lock_all,lock window_kind:allocate,create
 * Builds on: test:several_windows/op:put,get test:single/op:put,get/count:1
 * Properties: racy
 * Seconds: 2
 */
#include "epoch.h"

static Window windows[THREADS];

static void *put_and_get(void *number) {
    const Window *w = &windows[(intptr_t)number];
    enum sync sync = chosen_sync();
    MPI_Aint where = displacement(w, w->right, 0);
    for (T value = 1; value <= repetitions(10); value++) {
        T fetched = 0;
        lock(w, sync, w->right);
        TRY(MPI_Put(&value, 1, MPI_INT, w->right, where, 1, MPI_INT, w->win));
        unlock(w, sync, w->right);
        lock(w, sync, w->right);
        TRY(MPI_Get(&fetched, 1, MPI_INT, w->right, where, 1, MPI_INT, w->win));
        unlock(w, sync, w->right);
        EXPECT(fetched, value, "the value that thread %d read back", (int)(intptr_t)number);
        progress();
    }
    return NULL;
}

static void test(void) {
    int level;
    TRY(MPI_Query_thread(&level));
    if (level != MPI_THREAD_MULTIPLE) {
        SKIP("several threads need --thread-level multiple");
        return;
    }
    for (int i = 0; i < THREADS; i++) windows[i] = new_window(16);
    run_threads(put_and_get);
    for (int i = 0; i < THREADS; i++) free_window(&windows[i]);
}
