/* All ranks append to one linked list in a dynamic window. A rank attaches each of its nodes while the
 * others are using the window, and links it in with compare-and-swap. Then every rank walks the list.
 *
 * Title: A linked list in a dynamic window
 * Builds on: test:single/window_kind:dynamic/op:fop,cas/reduce:no_op,replace/target:other,self/sync:flush
 * Builds on: test:contention/window_kind:dynamic/op:cas test:poll_own_window/window_kind:dynamic/variant:plain,full_flush
 * Builds on: test:two_regions test:many_regions test:attach_and_detach/variant:plain,descending
 * Properties: racy
 */
#include "atomics.h"
#include "regions.h"

/* A node is named by its rank and its index. Element 0 links to the next node, and element 1 has a value. */
enum { NODES = 12, NODE_SPACING = 2048, NO_NODE = -1, HEAD = 0 };

static MPI_Aint pools[MAX_RANKS];

static int owner(int node) {
    return node / NODES;
}

static MPI_Aint address(int node, int element) {
    return pools[owner(node)] + (node % NODES * NODE_SPACING + element) * sizeof(T);
}

static int is_node(const Window *w, int node) {
    return node >= 0 && node < w->size * NODES;
}

/* Returns 0 if the library has no room for another region. */
static int attach_node(const Window *w, T *pool, int index) {
    T *node = pool + index * NODE_SPACING;
    node[0] = NO_NODE;
    node[1] = 1000 + w->rank * NODES + index;
    int code = MPI_Win_attach(w->win, node, REGION_LENGTH * sizeof(T));
    if (is_out_of_room(code)) {
        LIMIT("MPI_Win_attach has room for only %d regions", index);
        return 0;
    }
    require_success(code, "MPI_Win_attach");
    TRY(MPI_Win_sync(w->win));
    return 1;
}

/* Follows the links from `last` to the end of the list, and appends the node there. */
static void append(const Window *w, int last, int node) {
    while (is_node(w, last)) last = compare_and_swap(w, owner(last), address(last, 0), NO_NODE, node);
    EXPECT(last, NO_NODE, "a link that names no node");
}

static void walk(const Window *w, int expected_length) {
    int length = 0;
    for (int node = HEAD; is_node(w, node) && length <= expected_length; length++) {
        EXPECT(fetch_and_op(w, owner(node), address(node, 1), MPI_NO_OP, 0), 1000 + node, "the value of node %d", node);
        node = fetch_and_op(w, owner(node), address(node, 0), MPI_NO_OP, 0);
        progress();
    }
    EXPECT(length, expected_length, "the length of the list");
}

static void test(void) {
    Window w = new_empty_dynamic_window();
    T *pool = allocate(NODES * NODE_SPACING * sizeof(T));
    MPI_Aint own_pool;
    TRY(MPI_Get_address(pool, &own_pool));
    TRY(MPI_Allgather(&own_pool, 1, MPI_AINT, pools, 1, MPI_AINT, w.comm));

    TRY(MPI_Win_lock_all(0, w.win));
    int attached = w.rank == 0 ? attach_node(&w, pool, HEAD) : 0;
    int has_head = on_any_rank(attached, w.comm);
    int last = HEAD;
    while (has_head && attached < repetitions(NODES) && attach_node(&w, pool, attached)) {
        int node = w.rank * NODES + attached++;
        append(&w, last, node);
        last = node;
        progress();
    }
    int length;
    TRY(MPI_Allreduce(&attached, &length, 1, MPI_INT, MPI_SUM, w.comm));
    if (has_head) walk(&w, length);
    TRY(MPI_Win_unlock_all(w.win));

    TRY(MPI_Barrier(w.comm));
    for (int index = 0; index < attached; index++) TRY(MPI_Win_detach(w.win, pool + index * NODE_SPACING));
    free_window(&w);
    free(pool);
}
