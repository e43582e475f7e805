static _Atomic int errors;

static void report(enum event event, const char *text) {
    if (event == EVENT_PROGRESS) return;
    int is_failure = event == EVENT_WRONG_DATA || event == EVENT_REFUSAL;
    if (!is_failure || errors++ < 5) printf("rank %d: %s\n", job_rank, text);
    if (event == EVENT_REFUSAL) {
        printf("rank %d: FAILED\n", job_rank);
        fflush(stdout);
        _exit(1);
    }
}

int main(void) {
    alarm(TIMEOUT_SECONDS); /* A hang is a failure too. */
    parameters = PARAMETERS;
    if (is("launch:own")) {
        test();
    } else {
        start_library();
        for (int i = 0; i < REPETITIONS && !errors; i++) {
            alarm(TIMEOUT_SECONDS);
            run_test();
        }
        /* After an error, the other ranks may still be in the loop. Exiting makes the launcher end them. */
        if (!errors) stop_library();
    }
    printf("rank %d: %s\n", job_rank, errors ? "FAILED" : "passed");
    return errors != 0;
}
