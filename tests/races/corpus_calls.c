/* Races between puts, gets and atomics. See corpus.h. */
#include "corpus.h"

PAIR(put_put) { /* missing: shmem_barrier_all */
    if (me == 0) {
        shmem_long_put(s->data, buffer, WORDS, 3); /* call */
    }
    IF_MENDED(shmem_barrier_all());
    if (me == 1) {
        shmem_long_p(&s->data[5], 1, 3); /* call */
    }
}

PAIR(put_get) { /* missing: shmem_barrier_all */
    if (me == 0) {
        shmem_long_put(s->data, buffer, WORDS, 3); /* call */
    }
    IF_MENDED(shmem_barrier_all());
    if (me == 2) {
        use(shmem_long_g(&s->data[1], 3)); /* call */
    }
}

PAIR(all_put_one_word) {
    shmem_long_p(&s->data[mended ? me : 0], me, 0); /* call */
}

PAIR(neighbouring_bytes) {
    shmem_char_p(&s->bytes[mended ? me : me / 2], 1, 3); /* call */
}

PAIR(put_atomic) {
    if (me == 0) {
        mended ? shmem_long_atomic_set(s->data, 1, 3) : shmem_long_p(s->data, 1, 3); /* call */
    } else if (me == 1) {
        shmem_long_atomic_add(s->data, 1, 3); /* call */
    }
}

PAIR(get_atomic) {
    if (me == 0) {
        use(mended ? shmem_long_atomic_fetch(s->data, 3) : shmem_long_g(s->data, 3)); /* call */
    } else if (me == 1) {
        shmemx_long_atomic_max(s->data, 1, 3); /* call */
    }
}

PAIR(put_twice) { /* missing: shmem_fence */
    if (me == 0) {
        shmem_long_put(s->data, buffer, 2, 3); /* call */
        IF_MENDED(shmem_fence());
        shmem_long_put(s->data, buffer + 2, 2, 3); /* call */
    }
}

PAIR(get_after_put) { /* missing: shmem_fence */
    if (me == 0) {
        shmem_long_p(s->data, 1, 3); /* call */
        IF_MENDED(shmem_fence());
        use(shmem_long_g(s->data, 3)); /* call */
    }
}

PAIR(fence_after_get_nbi) { /* missing: shmem_quiet */
    if (me == 0) {
        shmem_long_get_nbi(buffer, s->data, 1, 3); /* call */
        mended ? shmem_quiet() : shmem_fence();
        shmem_long_p(s->data, 1, 3); /* call */
    }
}

PAIR(sync_completes_nothing) { /* missing: shmem_quiet */
    if (me == 0) {
        shmem_long_p(s->data, 1, 3); /* call */
    }
    IF_MENDED(shmem_quiet());
    shmem_sync_all();
    if (me == 3) {
        use(shmem_long_g(s->data, 3)); /* call */
    }
}

PAIR(quiet_does_not_synchronise) {
    if (me == 0) {
        shmem_long_p(s->data, 1, 3); /* call */
    }
    shmem_quiet();
    IF_MENDED(shmem_sync_all());
    if (me == 3) {
        use(shmem_long_g(s->data, 3)); /* call */
    }
}

PAIR(flag_without_fence) { /* missing: shmem_fence */
    if (me == 0) {
        shmem_long_put(s->data, buffer, WORDS, 3); /* call */
        IF_MENDED(shmem_fence());
        raise_flag(&s->flag, 3);
    } else if (me == 3) {
        await_flag(&s->flag);
        shmem_long_get(buffer, s->data, WORDS, 3); /* call */
    }
}

PAIR(fence_for_another_pe) { /* missing: shmem_quiet */
    if (me == 0) {
        shmem_long_put(s->data, buffer, WORDS, 2); /* call */
        mended ? shmem_quiet() : shmem_fence();
        raise_flag(&s->flag, 3);
    } else if (me == 3) {
        await_flag(&s->flag);
        shmem_long_get(buffer, s->data, WORDS, 2); /* call */
    }
}

PAIR(signal_covers_only_its_put) { /* missing: shmem_fence */
    if (me == 0) {
        shmem_long_put(s->other, buffer, WORDS, 3); /* call */
        IF_MENDED(shmem_fence());
        shmem_long_put_signal(s->data, buffer, WORDS, &s->signal, 1, SHMEM_SIGNAL_SET, 3);
    } else if (me == 3) {
        shmem_signal_wait_until(&s->signal, SHMEM_CMP_EQ, 1);
        shmem_long_get(buffer, s->other, WORDS, 3); /* call */
    }
}

PAIR(waits_for_other_signal) {
    if (me == 0) {
        const int op = SHMEM_SIGNAL_SET;
        shmem_long_put_signal(s->data, buffer, 2, &s->signal, 1, op, 3); /* call, unless polled */
        shmem_long_put_signal(s->other, buffer, WORDS, &s->other_signal, 1, SHMEM_SIGNAL_SET, 3);
    } else if (me == 3) {
        shmem_signal_wait_until(mended ? &s->signal : &s->other_signal, SHMEM_CMP_EQ, 1);
        shmem_long_get(buffer, s->data, WORDS, 3); /* call */
    }
}

PAIR(pe_quiet_for_another_pe) { /* missing: shmem_quiet */
    if (me == 0) {
        shmem_long_put(s->data, buffer, WORDS, 3); /* call */
        shmem_pe_quiet(&(int){mended ? 3 : 2}, 1);
    }
    shmem_sync_all();
    if (me == 2) {
        shmem_long_get(buffer, s->data, WORDS, 3); /* call */
    }
}

PAIR(barrier_leaves_context) { /* missing: shmem_ctx_quiet */
    shmem_ctx_t ctx;
    shmem_ctx_create(0, &ctx);
    if (me == 0) {
        shmem_ctx_long_put(ctx, s->data, buffer, WORDS, 3); /* call */
    }
    IF_MENDED(shmem_ctx_quiet(ctx));
    shmem_barrier_all();
    if (me == 3) {
        shmem_long_get(buffer, s->data, WORDS, 3); /* call */
    }
    shmem_sync_all();
    shmem_ctx_destroy(ctx);
}

PAIR(fence_on_another_context) {
    shmem_ctx_t ctx;
    shmem_ctx_create(0, &ctx);
    if (me == 0) {
        shmem_ctx_long_put(ctx, s->data, buffer, WORDS, 3); /* call */
        shmem_ctx_fence(mended ? ctx : SHMEM_CTX_DEFAULT);
        shmem_ctx_long_put(ctx, s->data, buffer, WORDS, 3); /* call */
    }
    shmem_ctx_destroy(ctx);
}

PAIR(team_context_translates) {
    shmem_team_t odd;
    shmem_ctx_t ctx;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, 1, 2, 2, NULL, 0, &odd);
    if (me == 1) {
        shmem_team_create_ctx(odd, 0, &ctx);
        shmem_ctx_long_put(ctx, s->data, buffer, WORDS, 1); /* call */
    } else if (me == 2) {
        shmem_long_put(s->data, buffer, WORDS, mended ? 1 : 3); /* call */
    }
    shmem_team_destroy(odd);
}

PAIR(lock_around_one_side) {
    if (me == 0) {
        shmem_set_lock(&s->lock);
        shmem_long_put(s->data, buffer, WORDS, 3); /* call */
        shmem_clear_lock(&s->lock);
    } else if (me == 1) {
        IF_MENDED(shmem_set_lock(&s->lock));
        shmem_long_get(buffer, s->data, WORDS, 3); /* call */
        IF_MENDED(shmem_clear_lock(&s->lock));
    }
}

PAIR(two_locks) {
    long* const lock = mended || me % 2 == 0 ? &s->lock : &s->other_lock;
    while (shmem_test_lock(lock) != 0) {
    }
    shmem_long_put(s->data, buffer, WORDS, 3); /* call */
    shmem_clear_lock(lock);
}

PAIR(atomics_of_two_widths) { /* missing: same type */
    if (me == 0) {
        mended ? shmem_long_atomic_inc(s->data, 3) : shmem_int_atomic_inc((int*)s->data, 3); /* call */
    } else if (me == 1) {
        shmem_long_atomic_inc(s->data, 3); /* call */
    }
}

PAIR(atomics_of_two_types) { /* missing: same type */
    if (me == 0) {
        shmemx_double_atomic_add((double*)&s->data[mended], 1, 3); /* call */
    } else if (me == 1) {
        shmem_long_atomic_inc(s->data, 3); /* call */
    }
}

PAIR(atomics_of_two_domains) { /* missing: predefined team */
    shmem_ctx_t ctx;
    shmem_team_create_ctx(mended ? SHMEM_TEAM_WORLD : SHMEM_TEAM_SHARED, 0, &ctx);
    if (me == 0) {
        shmem_ctx_long_atomic_inc(ctx, s->data, 0); /* call */
    } else if (me == 1) {
        shmem_long_atomic_inc(s->data, 0); /* call */
    }
    shmem_ctx_destroy(ctx);
}

PAIR(strided_puts) {
    if (me == 0) {
        shmem_long_iput(s->data, buffer, 2, 1, WORDS / 2, 3); /* call */
    } else if (me == 1) {
        shmem_long_iput(s->data + (mended ? 1 : 2), buffer, 2, 1, 3, 3); /* call */
    }
}

PAIR(indexed_put) {
    const int pes[] = {2, 3};
    const size_t indices[] = {1, 5};
    if (me == 0) {
        shmemx_long_put_indexed(s->data, buffer, pes, indices, 2); /* call */
    } else if (me == 1) {
        use(shmem_long_g(&s->data[mended ? 1 : 5], 3)); /* call */
    }
}

PAIR(indexed_atomics) {
    const int pes[] = {2, 3};
    const size_t indices[] = {1, 5};
    if (me == 0) {
        shmemx_long_atomic_add_indexed(s->data, buffer, pes, indices, 2); /* call */
    }
    IF_MENDED(shmem_barrier_all());
    if (me == 1) {
        shmemx_long_get_indexed(buffer, s->data, pes, indices, 2); /* call */
    }
}

PAIR(two_gets_one_buffer) { /* missing: shmem_quiet */
    long mine[2];
    shmem_long_get_nbi(mine, s->data, 1, 0);          /* call */
    shmem_long_get_nbi(mine + mended, s->data, 1, 3); /* call */
    shmem_quiet();
}

PAIR(forwards_too_soon) { /* missing: shmem_quiet */
    long mine[WORDS];
    if (me == 0) {
        shmem_long_get_nbi(mine, s->data, WORDS, 1); /* call */
        IF_MENDED(shmem_quiet());
        shmem_long_put(s->data, mine, WORDS, 3); /* call */
    }
    shmem_quiet();
}

PAIR(local_completion_is_not_delivery) { /* missing: shmem_quiet */
    if (me == 0) {
        shmem_long_put_nbi(s->data, buffer, WORDS, 3); /* call */
        mended ? shmem_quiet() : shmemx_local_complete();
    }
    shmem_sync_all();
    if (me == 3) {
        shmem_long_get(buffer, s->data, WORDS, 3); /* call */
    }
}

PAIR(quiet_nb_covers_only_earlier) {
    shmemx_req_h request;
    if (me == 0) {
        IF_MENDED(shmem_long_put(s->data, buffer, WORDS, 3));
        shmemx_quiet_nb(&request);
        if (!mended) {
            shmem_long_put(s->data, buffer, WORDS, 3); /* call */
        }
        shmemx_req_wait(&request);
    }
    shmem_sync_all();
    if (me == 3) {
        shmem_long_get(buffer, s->data, WORDS, 3); /* call */
    }
}

PAIR(intended) {
    if (me == 0) {
        IF_MENDED(shmemx_allow_races(s->data, sizeof(long)));
    }
    shmem_barrier_all();
    shmem_long_p(s->data, me, 3); /* call */
}
