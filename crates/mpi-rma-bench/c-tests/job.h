/* These functions start MPI, and turn an error code into a report. */
#include <mpi.h>
#include "check.h"

/* A larger job is divided into groups of at most this many ranks, each of which runs the test. */
enum { MAX_RANKS = 16 };

static int job_rank;

/* The ranks that run the test together. */
static MPI_Comm world;

#define TRY(call) require_success(call, #call)

static inline void require_success(int code, const char *call) {
    if (code == MPI_SUCCESS) return;
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    report_formatted(EVENT_REFUSAL, "%.*s failed: %s", (int)strcspn(call, "("), call, text);
}

static inline void join_job(void) {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    TRY(MPI_Comm_rank(MPI_COMM_WORLD, &job_rank));
    int size;
    TRY(MPI_Comm_size(MPI_COMM_WORLD, &size));
    int groups = (size + MAX_RANKS - 1) / MAX_RANKS;
    world = MPI_COMM_WORLD;
    if (groups > 1) TRY(MPI_Comm_split(MPI_COMM_WORLD, job_rank % groups, 0, &world));
}

static inline void leave_job(void) {
    if (world != MPI_COMM_WORLD) TRY(MPI_Comm_free(&world));
}

static inline void start_library(void) {
    int provided;
    MPI_Init_thread(NULL, NULL, is("thread_level:multiple") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
}

static inline void run_test(void) {
    join_job();
    test();
    leave_job();
}

static inline void stop_library(void) {
    MPI_Finalize();
}

/* Whether the condition holds on any rank of the communicator. */
static inline int on_any_rank(int condition, MPI_Comm comm) {
    TRY(MPI_Allreduce(MPI_IN_PLACE, &condition, 1, MPI_INT, MPI_LOR, comm));
    return condition;
}

/* Lets MPI, and any rank that shares this CPU, make progress. */
static inline void let_others_advance(void) {
    int has_message;
    TRY(MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, world, &has_message, MPI_STATUS_IGNORE));
    sched_yield();
}
