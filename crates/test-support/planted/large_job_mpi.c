/* Makes one process act as rank 0 of a very large job, by making up the other ranks' part in each of
 * the harness's collective calls. Puts move nothing, so a run shows only the harness's own cost.
 *
 * FAKE_RANKS is the size of the job, and FAKE_RANKS_PER_HOST the number of ranks and of cores on each
 * host. The ranks fill one host after another. MPI_Finalize prints one line on stderr, with the
 * harness's calls that involve other ranks, the bytes that rank 0 passed to them, the CPU seconds from
 * MPI_Init to the first window and in all, and the growth of the peak resident memory since MPI_Init.
 */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static int job_ranks, host_ranks;
static long calls, bytes;
static struct rusage after_init, at_first_window;

static double cpu_seconds(struct rusage usage) {
    return usage.ru_utime.tv_sec + usage.ru_stime.tv_sec + 1e-6 * (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

int MPI_Init_thread(int *argc, char ***argv, int wanted, int *granted) {
    int code = PMPI_Init_thread(argc, argv, wanted, granted);
    job_ranks = atoi(getenv("FAKE_RANKS"));
    host_ranks = atoi(getenv("FAKE_RANKS_PER_HOST"));
    getrusage(RUSAGE_SELF, &after_init);
    return code;
}

int MPI_Finalize(void) {
    struct rusage now;
    getrusage(RUSAGE_SELF, &now);
    fprintf(stderr, "large job: calls %ld bytes %ld set_up_seconds %.3f cpu_seconds %.3f memory_bytes %ld\n", calls,
            bytes, cpu_seconds(at_first_window) - cpu_seconds(after_init), cpu_seconds(now) - cpu_seconds(after_init),
            1024 * (now.ru_maxrss - after_init.ru_maxrss));
    return PMPI_Finalize();
}

/* Counts a call, which is complete at once. */
static int completed(size_t call_bytes, MPI_Request *request) {
    calls++;
    bytes += call_bytes;
    if (request) *request = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}

/* ---- Hosts and communicators ---- */

#define FIRST_HOST "node000000"

int gethostname(char *name, size_t room) {
    snprintf(name, room, "%s", job_ranks ? FIRST_HOST : "localhost");
    return 0;
}

/* The side channel's datagrams would have no receiver. */
ssize_t sendto(int socket, const void *data, size_t size, int flags, __CONST_SOCKADDR_ARG to, socklen_t to_size) {
    if (job_ranks && to.__sockaddr__) return size;
    return syscall(SYS_sendto, socket, data, size, flags, to.__sockaddr__, to_size);
}

/* The harness splits the world for its self-test, then by host, and then into pairs for each case. */
enum { SELF_TEST_SPLIT = 1, HOST_SPLIT, SELF_TEST_RANKS = 8 };
static int splits;

int MPI_Comm_split(MPI_Comm ranks, int colour, int key, MPI_Comm *part) {
    splits++;
    completed(0, NULL);
    return PMPI_Comm_split(ranks, colour, key, part);
}

int MPI_Comm_size(MPI_Comm ranks, int *size) {
    if (ranks == MPI_COMM_WORLD) *size = job_ranks;
    else if (splits == SELF_TEST_SPLIT) *size = SELF_TEST_RANKS;
    else if (splits == HOST_SPLIT) *size = host_ranks;
    else *size = 2;
    return MPI_SUCCESS;
}

/* ---- Barrier, broadcast and reduction ---- */

int MPI_Ibarrier(MPI_Comm ranks, MPI_Request *request) {
    return completed(0, request);
}

int MPI_Ibcast(void *data, int count, MPI_Datatype type, int root, MPI_Comm ranks, MPI_Request *request) {
    if (root != 0) abort();
    return completed(count, request);
}

/* Overwrites each occurrence of `old` with `format`, which prints `number` and is equally long. */
static void replace(char *text, size_t length, const char *old, const char *format, int number) {
    char replacement[64];
    snprintf(replacement, sizeof replacement, format, number);
    for (char *at; (at = memmem(text, length, old, strlen(old)));) memcpy(at, replacement, strlen(old));
}

/* A bitwise or assembles a slot from each sender. A slot is one word from every rank, or else a length
 * and a message. A word differs from host to host, and a message is a renumbered copy of rank 0's. */
static void fill_slots(int64_t *words, int count) {
    if (count == job_ranks) {
        for (int rank = 1; rank < count; rank++) words[rank] = words[0] + rank / host_ranks;
        return;
    }
    size_t slot_words = 1 + ((uint64_t)words[0] + 7) / 8;
    for (size_t slot = 1; (slot + 1) * slot_words <= count; slot++) {
        char *copy = memcpy(words + slot * slot_words, words, 8 * slot_words);
        replace(copy, 8 * slot_words, FIRST_HOST, "node%06d", slot);
        replace(copy, 8 * slot_words, "\"rank\":0,\"thread\":0,\"start\":0.0", "\"rank\":%3d,\"thread\":0,\"start\":0", slot);
    }
}

int MPI_Iallreduce(const void *own, void *result, int count, MPI_Datatype type, MPI_Op op, MPI_Comm ranks,
                   MPI_Request *request) {
    if (own != MPI_IN_PLACE) abort();
    int64_t *words = result;
    if (op == MPI_BOR) fill_slots(words, count);
    for (int index = 0; op == MPI_SUM && index < count; index++) words[index] *= job_ranks;
    return completed(8 * (size_t)count, request);
}

/* ---- Gathers within a group. Each collects the lengths, and then the messages. ---- */

/* The self-test is the only gather in which rank 0 sends nothing. In the other, each rank of the host
 * sends its list of cores, which is padded with spaces. */
int MPI_Iallgather(const void *own, int count, MPI_Datatype type, void *all, int each, MPI_Datatype all_type,
                   MPI_Comm ranks, MPI_Request *request) {
    int size, own_length = *(const int *)own, *lengths = all;
    MPI_Comm_size(ranks, &size);
    lengths[0] = own_length;
    for (int rank = 1; rank < size; rank++) lengths[rank] = own_length ? own_length + 80 * host_ranks : rank % 3 * 5000;
    return completed(size * sizeof *lengths, request);
}

/* Writes what rank 0 sent, but for a rank that may use every core of the host except those of rank 0. */
static void write_inventory(char *out, const char *own, int rank) {
    const char *after_rank = strchr(own, ','), *cores = strstr(own, "\"cores\":");
    out += sprintf(out, "{\"rank\":%d%.*s\"cores\":[", rank, (int)(cores - after_rank), after_rank);
    for (int core = 0; core < host_ranks; core++) {
        const char *location = "{\"socket\":0,\"numa\":0,\"cache\":0}";
        out += sprintf(out, "%s{\"location\":%s,\"cpus\":[%d]}", core ? "," : "", location, 4096 + core);
    }
    const char *after_cores = strstr(own, "],\"is_user_list\"");
    memcpy(out, after_cores, strlen(after_cores));
}

int MPI_Iallgatherv(const void *own, int own_length, MPI_Datatype type, void *all, const int *lengths,
                    const int *offsets, MPI_Datatype all_type, MPI_Comm ranks, MPI_Request *request) {
    int size;
    MPI_Comm_size(ranks, &size);
    char *own_text = own_length ? strndup(own, own_length) : NULL;
    if (own_text) memcpy(all, own_text, own_length);
    for (int rank = 1; rank < size; rank++) {
        char *message = memset((char *)all + offsets[rank], ' ', lengths[rank]);
        if (own_text) write_inventory(message, own_text, rank);
        for (int index = 0; !own_text && index < lengths[rank]; index++) message[index] = index * 7 + rank;
    }
    free(own_text);
    return completed(offsets[size - 1] + lengths[size - 1], request);
}

/* A gather over the whole job would connect rank 0 to every rank. */
int MPI_Igather(const void *own, int count, MPI_Datatype type, void *all, int each, MPI_Datatype all_type, int root,
                MPI_Comm ranks, MPI_Request *request) {
    fputs("large job: the harness gathered from every rank\n", stderr);
    abort();
}

/* ---- Rank 0's partner, which is rank 0 itself ---- */

int MPI_Isend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm ranks, MPI_Request *request) {
    completed(count, NULL);
    return PMPI_Isend(data, count, type, 0, tag, ranks, request);
}

int MPI_Irecv(void *data, int count, MPI_Datatype type, int from, int tag, MPI_Comm ranks, MPI_Request *request) {
    return PMPI_Irecv(data, count, type, 0, tag, ranks, request);
}

/* The ranks of a window compare the sizes of their parts: the largest, the negated smallest, and whether
 * any is dynamic. All parts are said to be equal and large enough. */
int MPI_Allreduce(const void *own, void *result, int count, MPI_Datatype type, MPI_Op op, MPI_Comm ranks) {
    if (count != 3) abort();
    memcpy(result, (int64_t[]){1LL << 40, -(1LL << 40), 0}, 3 * sizeof(int64_t));
    return completed(3 * sizeof(int64_t), NULL);
}

int MPI_Group_incl(MPI_Group group, int count, const int *members, MPI_Group *subset) {
    return PMPI_Group_incl(group, count > 0, (int[]){0}, subset);
}

int MPI_Win_allocate(MPI_Aint size, int unit, MPI_Info info, MPI_Comm ranks, void *base, MPI_Win *window) {
    if (!at_first_window.ru_maxrss) getrusage(RUSAGE_SELF, &at_first_window);
    return PMPI_Win_allocate(size, unit, info, ranks, base, window);
}

int MPI_Win_lock(int type, int rank, int assertion, MPI_Win window) { return MPI_SUCCESS; }
int MPI_Win_unlock(int rank, MPI_Win window) { return MPI_SUCCESS; }
int MPI_Win_sync(MPI_Win window) { return MPI_SUCCESS; }

/* A window of puts takes some time, so that the clock advances. */
int MPI_Win_flush(int rank, MPI_Win window) {
    usleep(100);
    return MPI_SUCCESS;
}

int MPI_Put(const void *origin, int count, MPI_Datatype type, int rank, MPI_Aint at, int target_count,
            MPI_Datatype target_type, MPI_Win window) {
    return MPI_SUCCESS;
}
