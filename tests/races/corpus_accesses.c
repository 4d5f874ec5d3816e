/* Races with the program's own loads and stores. See corpus.h. */
#include "corpus.h"

static long halo;

PAIR(missing_second_barrier) {
    for (long step = 1; step <= 20; ++step) {
        shmem_long_p(&halo, step, (me + 1) % 4); /* call */
        shmem_barrier_all();
        use(halo); /* access */
        IF_MENDED(shmem_barrier_all());
    }
}

PAIR(put_overtakes_initialisation) { /* missing: shmem_barrier_all */
    s->data[3] = -1;                 /* access */
    IF_MENDED(shmem_barrier_all());
    shmem_long_put(s->data, buffer, WORDS, 3 - me); /* call */
}

PAIR(get_of_unfinished_data) { /* missing: shmem_barrier_all */
    s->data[0] = me;           /* access */
    IF_MENDED(shmem_sync_all());
    use(shmem_long_g(s->data, 3 - me)); /* call */
}

PAIR(load_before_wait) {
    if (me == 0) {
        shmem_long_put(s->data, buffer, WORDS, 3); /* call */
        shmem_fence();
        raise_flag(&s->flag, 3);
    } else if (me == 3) {
        IF_MENDED(await_flag(&s->flag));
        use(s->data[1]); /* access */
    }
}

PAIR(load_of_counter) {
    shmem_long_atomic_inc(&s->flag, 3); /* call */
    if (me == 3) {
        IF_MENDED(shmem_long_wait_until(&s->flag, SHMEM_CMP_EQ, 4));
        use(s->flag); /* access */
    }
}

PAIR(resets_flag_too_late) {
    if (me == 0) {
        await_flag(&s->ack);
        shmem_long_p(&s->flag, 1, 3); /* call */
    } else if (me == 3) {
        IF_MENDED(s->flag = 0);
        raise_flag(&s->ack, 0);
        if (!mended) {
            s->flag = 0; /* access */
        }
    }
}

PAIR(acknowledges_before_reading) {
    for (uint64_t step = 1; step <= 4; ++step) {
        if (me == 0) {
            shmem_long_wait_until(&s->ack, SHMEM_CMP_GE, (long)step - 1);
            shmem_long_put_signal(s->data, buffer, WORDS, &s->signal, 1, SHMEM_SIGNAL_ADD, 3); /* call */
        } else if (me == 3) {
            shmem_signal_wait_until(&s->signal, SHMEM_CMP_GE, step);
            shmem_long_atomic_add(&s->ack, mended ? 0 : 1, 0);
            use(s->data[0]); /* access */
            IF_MENDED(shmem_long_atomic_inc(&s->ack, 0));
        }
    }
}

PAIR(waits_for_any_but_reads_another) {
    if (me == 0) {
        shmem_long_put(s->data, buffer, WORDS, 3); /* call */
        shmem_fence();
        raise_flag(&s->flags[0], 3);
    } else if (me == 1) {
        raise_flag(&s->flags[1], 3);
    } else if (me == 3) {
        const int excluded[] = {!mended, mended};
        shmem_long_wait_until_any(s->flags, 2, excluded, SHMEM_CMP_EQ, 1);
        use(s->data[0]); /* access */
    }
}

PAIR(polled_flag_without_fence) { /* missing: shmem_fence */
    if (me == 0) {
        shmem_long_put(s->data, buffer, WORDS, 3); /* call */
        IF_MENDED(shmem_fence());
        shmem_long_p(&s->flag, 1, 3);
    } else if (me == 3) {
        while (*(volatile long*)&s->flag == 0) {
        }
        use(s->data[0]); /* access */
    }
}

PAIR(put_to_itself) {             /* missing: shmem_quiet */
    shmem_long_p(s->data, 1, me); /* call */
    IF_MENDED(shmem_quiet());
    use(s->data[0]); /* access */
}

PAIR(changes_source_of_put_nbi) { /* missing: shmem_quiet */
    long source = 1;
    shmem_long_put_nbi(s->data, &source, 1, 3 - me); /* call */
    mended ? shmemx_local_complete() : shmem_fence();
    source = 2; /* access */
    escape(&source);
    shmem_quiet();
}

PAIR(reads_dest_of_get_nbi) { /* missing: shmem_quiet */
    long dest = 0;
    shmem_long_get_nbi(&dest, s->data, 1, 3 - me); /* call */
    mended ? shmem_quiet() : shmemx_local_complete();
    use(dest); /* access */
    shmem_quiet();
}

PAIR(reads_result_of_atomic_nbi) { /* missing: shmem_quiet */
    long ticket = 0;
    shmem_long_atomic_fetch_inc_nbi(&ticket, s->data, 3); /* call */
    IF_MENDED(shmem_quiet());
    use(ticket); /* access */
    shmem_quiet();
}

PAIR(reads_before_quiet_nb_ends) {
    shmemx_req_h request;
    long dest = 0;
    shmem_long_get_nbi(&dest, s->data, 1, 3 - me); /* call */
    shmemx_quiet_nb(&request);
    IF_MENDED(shmemx_req_wait(&request));
    use(dest); /* access */
    shmemx_req_wait(&request);
}

PAIR(reply_that_proves_nothing) { /* missing: shmem_quiet */
    if (me == 0) {
        shmem_long_put_signal_nbi(s->data, buffer, 1, &s->signal, 1, SHMEM_SIGNAL_SET, 3); /* call */
        await_flag(&s->ack);
        buffer[0] = 6; /* access */
    } else if (me == 3) {
        IF_MENDED(shmem_signal_wait_until(&s->signal, SHMEM_CMP_EQ, 1));
        raise_flag(&s->ack, 0);
    }
}

PAIR(store_through_pointer) { /* missing: shmem_barrier_all */
    if (me == 0) {
        *(long*)shmem_ptr(heap->data, 1) = 1; /* access */
    }
    IF_MENDED(shmem_sync_all());
    if (me == 1) {
        use(heap->data[0]); /* access */
    }
}

PAIR(load_through_pointer) {
    if (me == 3) {
        shmem_long_put(heap->data, buffer, WORDS, 1); /* call */
    }
    IF_MENDED(shmem_barrier_all());
    if (me == 0) {
        use(*(long*)shmem_ptr(&heap->data[7], 1)); /* access */
    }
}

PAIR(memset_against_put) {
    memset(s->data, 0, sizeof s->data); /* access */
    IF_MENDED(shmem_barrier_all());
    shmem_long_p(&s->data[4], 1, 3 - me); /* call */
}

PAIR(memcpy_against_put) {
    shmem_long_p(&s->data[4], 1, 3 - me); /* call */
    mended ? shmem_barrier_all() : shmem_sync_all();
    memcpy(buffer, s->data, sizeof buffer); /* access */
}

PAIR(memmove_against_get) {
    memmove(s->data + 1, s->data, 3 * sizeof(long));     /* access */
    use(shmem_long_g(&s->data[mended ? 0 : 3], 3 - me)); /* call */
}

PAIR(structure_against_put) {
    typedef struct {
        long words[3];
    } Triple;
    Triple copy = *(Triple*)s->data; /* access */
    escape(&copy);
    shmem_long_p(&s->data[mended ? 3 : 2], 1, 3 - me); /* call */
}
