/* A whole program starts MPI, creates a window, frees it and ends. It runs without the settings with
 * which Farside avoids the library's known bugs.
 *
 * Title: A program that starts MPI, creates a window and ends
 * Variant thread_multiple: under MPI_THREAD_MULTIPLE
 * Variant free_in_finalize: where a callback of MPI_Finalize frees the window
 * Properties: own_launch no_workarounds
 */
#include "job.h"

static MPI_Win win;

static int free_in_finalize(MPI_Comm comm, int key, void *value, void *state) {
    (void)comm, (void)key, (void)value, (void)state;
    TRY(MPI_Win_free(&win));
    return MPI_SUCCESS;
}

static void test(void) {
    if (is("variant:thread_multiple")) {
        int provided;
        MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
        if (provided != MPI_THREAD_MULTIPLE) LIMIT("the library does not provide MPI_THREAD_MULTIPLE");
    } else {
        MPI_Init(NULL, NULL);
    }
    join_job();
    void *memory;
    TRY(MPI_Win_allocate(64, 1, MPI_INFO_NULL, world, &memory, &win));
    leave_job();
    if (is("variant:free_in_finalize")) {
        int key;
        TRY(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_in_finalize, &key, NULL));
        TRY(MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL));
    } else {
        TRY(MPI_Win_free(&win));
    }
    MPI_Finalize();
    EXPECT(win == MPI_WIN_NULL, 1, "whether the window was freed");
}
