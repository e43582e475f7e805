/* This file follows a test's source when the test is compiled into a benchmark program. ENTRY is the
 * name under which Rust calls the test. */

/* This matches `Host` in the crate `checker`. */
struct host {
    const char *parameters;
    void (*report)(const void *state, int event, const char *text);
    const void *state;
};

static const struct host *host;

static void report(enum event event, const char *text) {
    host->report(host->state, event, text);
}

void ENTRY(const struct host *caller) {
    host = caller;
    differences = 0;
    parameters = caller->parameters;
    if (is("launch:own")) {
        test();
    } else {
        run_test();
    }
}
