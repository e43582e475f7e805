/* An operation moves about as many bytes as one of the library's own thresholds. The thresholds are the
 * control variables of the tool interface (MPI_T) whose names suggest a message size. A threshold may
 * include a header, so sizes up to 128 bytes below it are tried too.
 *
 * Title: with a size near a threshold that the library reports
 * Parameters: op:put,get,acc,gacc window_kind:allocate,create
 * Builds on: test:int_counts test:byte_counts test:single/reduce:sum/datatype:uchar
 * Seconds: 10
 */
#define ELEMENT unsigned char
#define ELEMENT_TYPE MPI_UNSIGNED_CHAR
#include "counts.h"
#include <ctype.h>

enum { MAX_THRESHOLDS = 64, MAX_HEADER_BYTES = 128, MAX_BYTES_WITH_HEADER = 256 << 10 };

static long thresholds[MAX_THRESHOLDS];
static int threshold_count;

static int suggests_message_size(char *name) {
    static const char *const words[] = {"eager", "thresh", "rndv", "max_send", "max_inline", "frag_size",
                                        "buffer_size", "buf_sz", "cell_size", "msg_size", "chunk_size",
                                        "put_limit", "get_limit", "pipeline", NULL};
    for (char *letter = name; *letter; letter++) *letter = tolower(*letter);
    for (int i = 0; words[i]; i++)
        if (strstr(name, words[i])) return 1;
    return 0;
}

/* Returns the value of a control variable, or 0 if it is not a message size. */
static long read_threshold(int index) {
    char name[256];
    int name_length = sizeof name;
    int description_length = 0;
    int verbosity, binding, scope, count;
    MPI_Datatype type;
    MPI_T_enum values;
    if (MPI_T_cvar_get_info(index, name, &name_length, &verbosity, &type, &values, NULL, &description_length,
                            &binding, &scope) != MPI_SUCCESS)
        return 0;
    if (binding != MPI_T_BIND_NO_OBJECT || !suggests_message_size(name)) return 0;

    MPI_T_cvar_handle handle;
    if (MPI_T_cvar_handle_alloc(index, NULL, &handle, &count) != MPI_SUCCESS) return 0;
    int narrow = 0;
    long wide = 0;
    if (count == 1 && (type == MPI_INT || type == MPI_UNSIGNED)) MPI_T_cvar_read(handle, &narrow);
    if (count == 1 && (type == MPI_UNSIGNED_LONG || type == MPI_UNSIGNED_LONG_LONG)) MPI_T_cvar_read(handle, &wide);
    MPI_T_cvar_handle_free(&handle);
    return narrow ? narrow : wide;
}

static void add_threshold(long bytes) {
    for (int i = 0; i < threshold_count; i++)
        if (thresholds[i] == bytes) return;
    if (bytes > 8 && bytes <= MAX_BYTES && threshold_count < MAX_THRESHOLDS) thresholds[threshold_count++] = bytes;
}

/* Starting the tool interface can take long, so it is done once, and the interface stays open. */
static void read_thresholds(void) {
    static int is_read;
    if (is_read) return;
    is_read = 1;
    int level, provided, variables;
    TRY(MPI_Query_thread(&level));
    if (MPI_T_init_thread(level, &provided) != MPI_SUCCESS) return;
    if (MPI_T_cvar_get_num(&variables) != MPI_SUCCESS) return;
    for (int i = 0; i < variables; i++) add_threshold(read_threshold(i));
}

static void test(void) {
    read_thresholds();
    /* Hosts may be configured differently, and all ranks must use the same counts. */
    TRY(MPI_Bcast(&threshold_count, 1, MPI_INT, 0, world));
    TRY(MPI_Bcast(thresholds, MAX_THRESHOLDS, MPI_LONG, 0, world));
    if (threshold_count == 0) {
        SKIP("the library reports no thresholds through MPI_T");
        return;
    }
    Window w = new_large_window();
    for (int i = 0; i < threshold_count; i++) {
        exchange_counts_around(&w, thresholds[i]);
        int max_header = thresholds[i] <= MAX_BYTES_WITH_HEADER && !is("cpus:shared") ? MAX_HEADER_BYTES : 0;
        for (int header = 8; header <= max_header; header += 8) exchange_counts_around(&w, thresholds[i] - header);
    }
    free_window(&w);
}
