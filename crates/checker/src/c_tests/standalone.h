static void report(enum event event, const char *text) {
    if (event == EVENT_PROGRESS) return;
    printf("rank %d: %s\n", job_rank, text);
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
        for (int i = 0; i < REPETITIONS && !differences; i++) {
            alarm(TIMEOUT_SECONDS);
            run_test();
        }
        /* After a difference, the other ranks may still be in the loop. Exiting makes the launcher end them. */
        if (!differences) stop_library();
    }
    printf("rank %d: %s\n", job_rank, differences ? "FAILED" : "passed");
    return differences != 0;
}
