/* A cluster on the fake clock, for MPI's puts. `pace` takes these as well:
 *   packed=N         the program sees hosts node0, node1... of N ranks each
 *   node=N           puts to or from that host take slow times as long
 *   host=N           so do puts to or from the host whose real name is hostN
 *   a=N b=N          so do puts between these two ranks
 *   until=N          a rank's links are healthy once it has freed this many windows
 */
static long windows_freed;
static int rank_on_slow_host = -1;

static long fabric(const char *key) {
    return fault == PACE ? setting(getenv("PLANT"), key, -1) : -1;
}

static int world_rank(void) {
    int rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

int gethostname(char *name, size_t length) {
    if (fabric("packed=") > 0 && is_in_program(__builtin_return_address(0)))
        return snprintf(name, length, "node%ld", world_rank() / fabric("packed=")) < 0;
    int (*real)(char *, size_t) = dlsym(RTLD_NEXT, "gethostname");
    return real(name, length);
}

/* Call on every rank after MPI has started. The slow host may have one rank at most. */
static void find_slow_host(void) {
    if (fabric("host=") < 0) return;
    char name[256], slow_name[32];
    gethostname(name, sizeof name);
    snprintf(slow_name, sizeof slow_name, "host%ld", fabric("host="));
    int own = strcmp(name, slow_name) ? -1 : world_rank();
    PMPI_Allreduce(&own, &rank_on_slow_host, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
}

static void cross_fabric(int target, MPI_Win win) {
    long packed = fabric("packed="), node = fabric("node="), a = fabric(" a="), b = fabric(" b=");
    if (rank_on_slow_host >= 0) {
        packed = 1;
        node = rank_on_slow_host;
    }
    if ((node < 0 && a < 0) || (fabric("until=") >= 0 && windows_freed >= fabric("until="))) return;
    int from = world_rank(), to;
    MPI_Group group, world;
    PMPI_Win_get_group(win, &group);
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    PMPI_Group_translate_ranks(group, 1, &target, world, &to);
    PMPI_Group_free(&group);
    PMPI_Group_free(&world);
    int is_on_host = node >= 0 && (from / packed == node) != (to / packed == node);
    if (is_on_host || (from == a && to == b) || (from == b && to == a))
        fake_nanoseconds += 1000 * micros * (fabric("slow=") - 1);
}
