/* Races around collectives and teams. See corpus.h. */
#include "corpus.h"

PAIR(put_into_reduction_dest) {
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, s->other, s->data, WORDS); /* call */
    IF_MENDED(shmem_sync_all());
    if (me == 0) {
        shmem_long_put(s->other, buffer, WORDS, 3); /* call */
    }
}

PAIR(put_into_reduction_source) {
    if (me == 0) {
        shmem_long_put(s->data, buffer, WORDS, 3); /* call */
    }
    mended ? shmem_barrier_all() : shmem_quiet();
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, s->other, s->data, WORDS); /* call */
}

PAIR(reduction_completes_nothing) { /* missing: shmem_quiet */
    if (me == 0) {
        shmem_long_put(s->wide, buffer, WORDS, 3); /* call */
    }
    IF_MENDED(shmem_quiet());
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, s->other, s->data, 1);
    if (me == 3) {
        shmem_long_get(buffer, s->wide, WORDS, 3); /* call */
    }
}

PAIR(broadcast_orders_only_its_root) {
    if (me == 1) {
        shmem_long_put(s->wide, buffer, WORDS, 3); /* call */
    }
    shmem_quiet();
    shmem_long_broadcast(SHMEM_TEAM_WORLD, s->other, s->data, 1, mended ? 1 : 0);
    if (me == 2) {
        shmem_long_get(buffer, s->wide, WORDS, 3); /* call */
    }
}

PAIR(scan_orders_only_upwards) {
    if (me == (mended ? 1 : 2)) {
        shmem_long_put(s->wide, buffer, WORDS, 3); /* call */
    }
    shmem_quiet();
    shmem_long_sum_inscan(SHMEM_TEAM_WORLD, s->other, s->data, 1);
    if (me == (mended ? 2 : 1)) {
        shmem_long_get(buffer, s->wide, WORDS, 3); /* call */
    }
}

PAIR(sync_of_a_team) {
    shmem_team_t even;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 2, 2, NULL, 0, &even);
    if (me == 0) {
        shmem_long_put(s->data, buffer, WORDS, 3); /* call */
    }
    shmem_quiet();
    if (even != SHMEM_TEAM_INVALID) {
        shmem_team_sync(even);
    }
    if (me == (mended ? 2 : 3)) {
        shmem_long_get(buffer, s->data, WORDS, 3); /* call */
    }
    shmem_team_destroy(even);
}

PAIR(barrier_of_an_active_set) {
    static long work[SHMEM_BARRIER_SYNC_SIZE];
    if (me == 0) {
        shmem_long_put(s->data, buffer, WORDS, 3); /* call */
    }
    if (me < 2) {
        shmem_barrier(0, 0, 2, work);
    }
    if (me == (mended ? 1 : 2)) {
        shmem_long_get(buffer, s->data, WORDS, 3); /* call */
    }
}

PAIR(get_of_collect_dest) {
    shmem_long_collect(SHMEM_TEAM_WORLD, s->wide, s->data, (size_t)me + 1); /* call */
    if (me == 0) {
        use(shmem_long_g(&s->wide[mended ? 10 : 9], 3)); /* call */
    }
}

PAIR(put_into_alltoalls_dest) {
    shmem_long_alltoalls(SHMEM_TEAM_WORLD, s->wide, s->data, 2, 1, 1); /* call */
    if (me == 0) {
        shmem_long_p(&s->wide[mended ? 3 : 4], 1, 3); /* call */
    }
}

PAIR(put_into_alltoallv_dest) {
    const size_t counts[] = {1, 1, 1, 1};
    const size_t offsets[] = {0, 2, 4, 6};
    size_t got[4];
    size_t at[4];
    shmemx_long_alltoallv(SHMEM_TEAM_WORLD, s->other, WORDS, got, at, s->data, counts, offsets); /* call */
    if (me == 0) {
        shmem_long_p(&s->other[mended ? 4 : 3], 1, 3); /* call */
    }
}

PAIR(put_into_reduce_scatter_dest) {
    const size_t counts[] = {2, 2, 2, 2};
    shmemx_long_sum_reduce_scatter(SHMEM_TEAM_WORLD, s->other, s->data, counts); /* call */
    if (me == 0) {
        shmem_long_p(&s->other[mended ? 2 : 1], 1, 3); /* call */
    }
}

PAIR(barrier_nb_not_ended) {
    shmemx_req_h request;
    if (me == 0) {
        shmem_long_put(s->data, buffer, WORDS, 3); /* call */
    }
    shmemx_barrier_all_nb(&request);
    IF_MENDED(shmemx_req_wait(&request));
    if (me == 3) {
        shmem_long_get(buffer, s->data, WORDS, 3); /* call */
    }
    shmemx_req_wait(&request);
}

PAIR(reads_result_of_reduction_nb) { /* missing: shmemx_req_wait */
    shmemx_req_h request;
    long sum = 0;
    shmemx_long_sum_reduce_nb(SHMEM_TEAM_WORLD, &sum, s->data, 1, &request); /* call */
    IF_MENDED(shmemx_req_wait(&request));
    use(sum); /* access */
    shmemx_req_wait(&request);
}

PAIR(changes_source_of_broadcast_nb) { /* missing: shmemx_req_wait */
    shmemx_req_h request;
    shmemx_long_broadcast_nb(SHMEM_TEAM_WORLD, s->other, s->data, WORDS, 0, &request); /* call */
    while (mended && shmemx_req_test(&request) == 1) {
    }
    s->data[2] = 1; /* access */
    shmemx_req_wait(&request);
}
