/* Faults for tests, planted through a library's profiling interface.
 *
 * PLANT holds a fault's name, then any of rank=N, nth=N, period=N, micros=N and slow=N:
 *   count            only count; every fault counts, and finalize reports on stderr
 *   drop             the nth operation is never issued
 *   lose             every operation from the nth on is never issued
 *   truncate         every transfer from the nth on leaves out its last element
 *   overrun          every put or get from the nth on moves 8 more bytes after its data
 *   underrun         the same before its data, where that stays inside the target's memory
 *                    With until=N these four spare operation N and all later ones. With at-start=1
 *                    they affect only operations on the first byte of a window or of a heap block,
 *                    which the timed loops use and the data check does not.
 *   no-datagrams     the program's own datagrams are lost. With period=N, one in N still arrives.
 *   flip             one byte of the nth operation's data is changed
 *   stale            operation nth + period delivers the nth operation's data
 *   hold             every operation is held for micros, behind one lock
 *   pace             the program's clock is a fake, on which only operations take time: micros
 *                    each, and slow times as long from rank's threads, or without rank= from all
 *                    threads but the main one
 *                    With period=N and stall=N, one operation in N takes that many micros more.
 *   die              an operation of from=N to to=N bytes raises signal=N, or with none hangs
 *   hang-in-init, hang-in-finalize, crash-in-finalize
 *   chatter          the library logs to stdout
 *   no-pages         the program's own mappings of a MiB or more fail
 *   no-threads       the library grants only the lowest thread level
 *   no-room          the library's allocations of a MiB or more fail
 * Operations are numbered from 0 on each rank. Without rank=, all ranks have the fault.
 * With each-case=1 they are numbered anew whenever a window or a block of the heap is freed.
 * With greetings=1 finalize reports how many datagrams the program sent to test a connection.
 * With haste=N the program's clock runs N times as fast, which shortens its wait for lost data.
 */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum fault { COUNT, DROP, FLIP, STALE, HOLD, PACE, HANG_IN_INIT, HANG_IN_FINALIZE, CRASH_IN_FINALIZE, CHATTER,
             NO_PAGES, NO_ROOM, NO_THREADS, DIE, LOSE, TRUNCATE, OVERRUN, UNDERRUN, NO_DATAGRAMS };

static enum fault fault;
static long nth, until, only_at_start, period, micros, helpers_micros, stall;
static size_t fatal_from, fatal_to;
static int fatal_signal;
static atomic_long operations, bytes, datagrams, greetings;
static atomic_llong fake_nanoseconds;
static long earlier_operations, haste, planted_at;

static long setting(const char *plant, const char *key, long otherwise) {
    const char *found = strstr(plant, key);
    return found ? atol(found + strlen(key)) : otherwise;
}

static void hang_if(enum fault when) {
    while (fault == when) sleep(1);
}

/* Call before the library starts. */
static void plant(void) {
    static const char *names[] = {"count", "drop", "flip", "stale", "hold", "pace", "hang-in-init",
                                  "hang-in-finalize", "crash-in-finalize", "chatter", "no-pages", "no-room",
                                  "no-threads", "die", "lose", "truncate", "overrun", "underrun", "no-datagrams"};
    const char *text = getenv("PLANT"), *rank = getenv("OMPI_COMM_WORLD_RANK");
    if (!rank) rank = getenv("PMI_RANK");
    size_t found = 0, known = sizeof names / sizeof *names;
    while (found < known && strncmp(text, names[found], strlen(names[found]))) found++;
    if (found == known) abort();
    long own = rank ? atol(rank) : 0;
    long chosen = setting(text, "rank=", -1), slow = setting(text, "slow=", 1);
    fault = chosen < 0 || chosen == own || found == PACE ? found : COUNT;
    nth = setting(text, "nth=", 0);
    until = setting(text, "until=", LONG_MAX);
    only_at_start = setting(text, "at-start=", 0);
    period = setting(text, "period=", 0);
    micros = setting(text, "micros=", 0) * (chosen == own ? slow : 1);
    helpers_micros = micros * (chosen < 0 ? slow : 1);
    stall = setting(text, "stall=", 0);
    fatal_from = setting(text, "from=", 0);
    fatal_to = setting(text, "to=", fatal_from);
    fatal_signal = setting(text, "signal=", 0);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    planted_at = now.tv_sec;
    haste = setting(text, "haste=", 1);
    hang_if(HANG_IN_INIT);
}

/* Call before the library ends. */
static void report(void) {
    fprintf(stderr, "planted: %ld operations %ld bytes\n", (long)operations, (long)bytes);
    if (setting(getenv("PLANT"), "greetings=", 0)) fprintf(stderr, "sent %ld greetings\n", (long)greetings);
    hang_if(HANG_IN_FINALIZE);
    if (fault == CRASH_IN_FINALIZE) raise(SIGSEGV);
}

static void case_ends(void) {
    if (setting(getenv("PLANT"), "each-case=", 0)) earlier_operations = operations;
}

static int is_in_program(void *address) {
    Dl_info caller, program;
    return dladdr(address, &caller) && dladdr((void *)getauxval(AT_ENTRY), &program) &&
           caller.dli_fbase == program.dli_fbase;
}

/* Libraries keep the real clock. A read of the fake one takes a nanosecond. */
int clock_gettime(clockid_t clock, struct timespec *time) {
    static int (*_Atomic real)(clockid_t, struct timespec *);
    if (fault != PACE || clock != CLOCK_MONOTONIC || !is_in_program(__builtin_return_address(0))) {
        if (!real) real = dlsym(RTLD_NEXT, "clock_gettime");
        int code = real(clock, time);
        if (haste > 1 && clock == CLOCK_MONOTONIC && is_in_program(__builtin_return_address(0))) {
            long long since = ((time->tv_sec - planted_at) * 1000000000LL + time->tv_nsec) * haste;
            *time = (struct timespec){planted_at + since / 1000000000, since % 1000000000};
        }
        return code;
    }
    long long now = ++fake_nanoseconds;
    *time = (struct timespec){now / 1000000000, now % 1000000000};
    return 0;
}

static int lacks(enum fault what, size_t size) {
    return fault == what && size >= 1 << 20;
}

void *mmap64(void *at, size_t size, int protection, int flags, int file, off64_t offset) {
    if (lacks(NO_PAGES, size) && is_in_program(__builtin_return_address(0))) return errno = ENOMEM, MAP_FAILED;
    return mmap(at, size, protection, flags, file, offset);
}

ssize_t sendto(int socket, const void *data, size_t size, int flags, __CONST_SOCKADDR_ARG to, socklen_t to_size) {
    if (is_in_program(__builtin_return_address(0))) {
        long number = ++datagrams;
        greetings += size >= 24 && ((const unsigned char *)data)[23] == 0xff; /* The third word is the kind. */
        if (fault == NO_DATAGRAMS && (!period || number % period)) return size;
    }
    ssize_t (*real)(int, const void *, size_t, int, __CONST_SOCKADDR_ARG, socklen_t) = dlsym(RTLD_NEXT, "sendto");
    return real(socket, data, size, flags, to, to_size);
}

static long long nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Counts an operation. Returns its number, or -1 if it is to be dropped. */
static long admit(size_t size) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    long number = operations++ - earlier_operations;
    bytes += size;
    if (fault == DIE && fatal_from <= size && size <= fatal_to) {
        raise(fatal_signal);
        hang_if(DIE);
    }
    if (fault == HOLD) {
        pthread_mutex_lock(&lock);
        for (long long end = nanoseconds() + 1000 * micros; nanoseconds() < end;) {}
        pthread_mutex_unlock(&lock);
    }
    if (fault == PACE) fake_nanoseconds += 1000 * (gettid() == getpid() ? micros : helpers_micros);
    if (fault == PACE && stall && number % period == 0) fake_nanoseconds += 1000 * stall;
    if (fault == CHATTER && number == 0) {
        puts("library: a remark");
        fflush(stdout);
    }
    return fault == DROP && number == nth ? -1 : number;
}

/* Whether `what` affects an operation whose target lies `offset` bytes into its memory. */
static int affects(enum fault what, long number, long offset) {
    return fault == what && nth <= number && number < until && (!only_at_start || offset == 0);
}

enum { EXCESS = 8 };

/* The bytes by which a transfer begins too early. */
static int too_early(long number, long offset) {
    return affects(UNDERRUN, number, offset) && offset >= EXCESS ? EXCESS : 0;
}

/* The bytes by which a transfer of bytes is too long. They are negative if it is too short. */
static int too_long(long number, long offset) {
    if (affects(TRUNCATE, number, offset)) return -1;
    return affects(OVERRUN, number, offset) ? EXCESS : too_early(number, offset);
}

static int is_victim(long number) {
    return (fault == FLIP && number == nth) || (fault == STALE && (number == nth || number == nth + period));
}

/* Damages an operation's data: before it is sent, or once it has been fetched. */
static void tamper(long number, const void *data, size_t size) {
    static unsigned char saved[4096];
    if (!is_victim(number)) return;
    if (size > sizeof saved) abort();
    if (fault == FLIP) ((unsigned char *)data)[size / 2] ^= 0x10;
    else if (number == nth) memcpy(saved, data, size);
    else memcpy((void *)data, saved, size);
}

static struct { long number; void *data; size_t size; } in_flight;

/* Marks data that is still being fetched, for `landed` to damage. */
static void fetching(long number, void *data, size_t size) {
    if (!is_victim(number)) return;
    in_flight.number = number;
    in_flight.data = data;
    in_flight.size = size;
}

static void landed(void) {
    if (!in_flight.data) return;
    tamper(in_flight.number, in_flight.data, in_flight.size);
    in_flight.data = NULL;
}
