/* A window reports how it was created, and keeps what the program attaches to it.
 *
 * Title: The attributes of a window
 * Parameters: window_kind communicator
 * Variant keyvals: that the program defines
 * Variant name_and_group: that hold its name and group
 * Variant error_handler: that hold its error handler
 */
#include "window.h"

static void *attribute(const Window *w, int key, const char *name) {
    static MPI_Aint missing;
    void *value;
    int is_set;
    TRY(MPI_Win_get_attr(w->win, key, &value, &is_set));
    EXPECT(is_set, 1, "whether %s is set", name);
    return is_set ? value : &missing;
}
#define ATTRIBUTE(key) attribute(w, key, #key)

static void check_predefined(const Window *w) {
    static const int flavors[] = {MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_DYNAMIC,
                                  MPI_WIN_FLAVOR_SHARED};
    int is_dynamic = w->kind == DYNAMIC;
    EXPECT((intptr_t)ATTRIBUTE(MPI_WIN_BASE), (intptr_t)(is_dynamic ? MPI_BOTTOM : w->memory), "MPI_WIN_BASE");
    EXPECT(*(MPI_Aint *)ATTRIBUTE(MPI_WIN_SIZE), is_dynamic ? 0 : w->length * sizeof(T), "MPI_WIN_SIZE");
    EXPECT(*(int *)ATTRIBUTE(MPI_WIN_DISP_UNIT), is_dynamic ? 1 : w->unit, "MPI_WIN_DISP_UNIT");
    EXPECT(*(int *)ATTRIBUTE(MPI_WIN_CREATE_FLAVOR), flavors[w->kind], "MPI_WIN_CREATE_FLAVOR");
    int model = *(int *)ATTRIBUTE(MPI_WIN_MODEL);
    EXPECT(model == MPI_WIN_UNIFIED || model == MPI_WIN_SEPARATE, 1, "whether MPI_WIN_MODEL names a memory model");
}

/* Each attribute's value points to the number of times that it has been deleted. */
static int deletions[3];

static int count_deletion(MPI_Win win, int key, void *value, void *state) {
    (void)win, (void)key, (void)state;
    *(int *)value += 1;
    return MPI_SUCCESS;
}

static void check_keyvals(const Window *w) {
    int key, is_set;
    void *value;
    memset(deletions, 0, sizeof deletions);
    TRY(MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &key, NULL));
    TRY(MPI_Win_set_attr(w->win, key, &deletions[0]));
    TRY(MPI_Win_set_attr(w->win, key, &deletions[1]));
    EXPECT(deletions[0], 1, "the number of deletions of a replaced attribute");
    EXPECT(attribute(w, key, "the program's attribute") == &deletions[1], 1, "whether the attribute has its new value");
    TRY(MPI_Win_delete_attr(w->win, key));
    EXPECT(deletions[1], 1, "the number of deletions after MPI_Win_delete_attr");
    TRY(MPI_Win_get_attr(w->win, key, &value, &is_set));
    EXPECT(is_set, 0, "whether a deleted attribute is set");
    TRY(MPI_Win_set_attr(w->win, key, &deletions[2]));
    TRY(MPI_Win_free_keyval(&key));
    EXPECT(deletions[2], 0, "the number of deletions after MPI_Win_free_keyval");
}

static void check_name_and_group(const Window *w) {
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    TRY(MPI_Win_set_name(w->win, "a window"));
    TRY(MPI_Win_get_name(w->win, name, &length));
    EXPECT(length, strlen("a window"), "the length of the name");
    EXPECT(strcmp(name, "a window") == 0, 1, "whether the name is the one that was set");

    MPI_Group of_window, of_communicator;
    int comparison;
    TRY(MPI_Win_get_group(w->win, &of_window));
    TRY(MPI_Comm_group(w->comm, &of_communicator));
    TRY(MPI_Group_compare(of_window, of_communicator, &comparison));
    EXPECT(comparison == MPI_IDENT, 1, "whether the window's group is the communicator's");
    TRY(MPI_Group_free(&of_window));
    TRY(MPI_Group_free(&of_communicator));
}

static int handled_code;

static void remember_error(MPI_Win *win, int *code, ...) {
    (void)win;
    handled_code = *code;
}

static void check_error_handler(const Window *w) {
    MPI_Errhandler handler;
    handled_code = MPI_SUCCESS;
    TRY(MPI_Win_create_errhandler(remember_error, &handler));
    TRY(MPI_Win_set_errhandler(w->win, handler));
    TRY(MPI_Errhandler_free(&handler));
    TRY(MPI_Win_call_errhandler(w->win, MPI_ERR_OTHER));
    EXPECT(handled_code, MPI_ERR_OTHER, "the code that the error handler was given");
    TRY(MPI_Win_set_errhandler(w->win, MPI_ERRORS_RETURN));
}

static void test(void) {
    Window w = plan_window(chosen_kind(), 0);
    w.length = 16 * (w.rank + 1);
    w.unit = 4 * (w.rank + 1);
    create_window(&w);
    if (is("variant:plain")) check_predefined(&w);
    if (is("variant:keyvals")) check_keyvals(&w);
    if (is("variant:name_and_group")) check_name_and_group(&w);
    if (is("variant:error_handler")) check_error_handler(&w);
    free_window(&w);
    if (is("variant:keyvals")) EXPECT(deletions[2], 1, "the number of deletions after MPI_Win_free");
}
