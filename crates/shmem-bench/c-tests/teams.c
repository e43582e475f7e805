/* A team of version 1.5 numbers its PEs in its own way, and so does a context that is created from it.
 * By default the team has all PEs.
 *
 * Title: Puts within a team
 * Variant odd_pes: of the odd PEs
 * Variant columns: from shmem_team_split_2d
 * Variant shared_team: of the PEs that share memory
 * Builds on: test:single/op:p/ctx:created
 * Seconds: 2
 */
#include "job.h"

#if HAS_VERSION_1_5

/* Returns 0 if the library has no room for the team. A PE outside the team gets SHMEM_TEAM_INVALID. */
static int new_team(shmem_team_t *team) {
    shmem_team_config_t config = {.num_contexts = 1};
    int start = is("variant:odd_pes") ? 1 : 0;
    int stride = is("variant:plain") ? 1 : 2;
    int size = is("variant:odd_pes") ? pes / 2 : pes;
    int code;
    if (is("variant:shared_team")) {
        *team = SHMEM_TEAM_SHARED;
        return 1;
    } else if (is("variant:columns")) {
        shmem_team_t row;
        code = shmem_team_split_2d(SHMEM_TEAM_WORLD, 2, NULL, 0, &row, &config, SHMEM_TEAM_NUM_CONTEXTS, team);
        if (code == 0) shmem_team_destroy(row);
        start = me % 2;
        size = (pes - start + 1) / 2;
    } else {
        code = shmem_team_split_strided(SHMEM_TEAM_WORLD, start, stride, size, &config, SHMEM_TEAM_NUM_CONTEXTS, team);
    }
    if (code != 0) {
        LIMIT("the library has no room for a team");
        return 0;
    }
    int is_member = me >= start && (me - start) % stride == 0;
    EXPECT(shmem_team_my_pe(*team), is_member ? (me - start) / stride : -1, "the result of shmem_team_my_pe");
    EXPECT(shmem_team_n_pes(*team), is_member ? size : -1, "the result of shmem_team_n_pes");
    return 1;
}

static void put_round_team(shmem_team_t team, long *slot) {
    int own = shmem_team_my_pe(team);
    int size = shmem_team_n_pes(team);
    int next = (own + 1) % size;
    EXPECT(shmem_team_translate_pe(team, own, SHMEM_TEAM_WORLD), me, "the PE's own number, translated from the team");
    shmem_ctx_t context;
    if (shmem_team_create_ctx(team, 0, &context) == 0) {
        shmem_team_t of_context;
        shmem_ctx_get_team(context, &of_context);
        EXPECT(of_context == team, 1, "whether shmem_ctx_get_team returns the context's team");
        shmem_ctx_long_p(context, slot, 1 + me, next);
        shmem_ctx_destroy(context);
    } else {
        LIMIT("shmem_team_create_ctx has no room for a context");
        shmem_long_p(slot, 1 + me, shmem_team_translate_pe(team, next, SHMEM_TEAM_WORLD));
        shmem_quiet();
    }
    shmem_team_sync(team);
    int previous = shmem_team_translate_pe(team, (own + size - 1) % size, SHMEM_TEAM_WORLD);
    EXPECT(*slot, 1 + previous, "the value from the previous PE of the team");
}

static void test(void) {
    long *slot = new_symmetric(1);
    for (int round = 0; round < 3; round++) {
        shmem_team_t team;
        if (!new_team(&team)) break;
        if (team != SHMEM_TEAM_INVALID) put_round_team(team, slot);
        if (!is("variant:shared_team")) shmem_team_destroy(team);
        *slot = 0;
        barrier();
    }
    free_symmetric(slot);
}

#else

static void test(void) {
    SKIP("the library is older than OpenSHMEM 1.5");
}

#endif
