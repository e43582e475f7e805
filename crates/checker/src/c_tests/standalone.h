/* The other ranks may still be in the test. Exiting makes the launcher end them. A normal exit would
 * wait for them, because OpenSHMEM finalizes in an exit handler. */
static void exit_as_failed(void) {
    printf("rank %d: FAILED\n", job_rank);
    fflush(stdout);
    _exit(1);
}

static void report(enum event event, const char *text) {
    if (event == EVENT_PROGRESS) return;
    printf("rank %d: %s\n", job_rank, text);
    if (event == EVENT_REFUSAL) exit_as_failed();
}

int main(void) {
    alarm(TIMEOUT_SECONDS); /* A hang is a failure too. */
    parameters = PARAMETERS;
    if (is("launch:own")) {
        test();
    } else {
        start_library();
        for (int i = 0; i < REPETITIONS && !differences; i++) {
            alarm(TIMEOUT_SECONDS);
            run_test();
        }
        if (differences) exit_as_failed();
        stop_library();
    }
    printf("rank %d: %s\n", job_rank, differences ? "FAILED" : "passed");
    return differences != 0;
}
