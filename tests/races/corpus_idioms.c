/* The usual ways to synchronise, none of which may be reported. See corpus.h. */
#include "corpus.h"

#include <pthread.h>
#include <sched.h>

enum { STEPS = 30 };

IDIOM(ping_pong_by_volatile_loads) {
    volatile long* const flag = &s->flag;
    for (long step = 1; step <= STEPS; ++step) {
        while (me >= 2 && *flag != step) {
            sched_yield();
        }
        shmem_long_put(s->data, buffer, WORDS, 3 - me);
        shmem_fence();
        shmem_long_p(&s->flag, step, 3 - me);
        while (me < 2 && *flag != step) {
            sched_yield();
        }
    }
}

IDIOM(bare_flags_by_volatile_loads) {
    volatile long* const flag = &s->flag;
    for (long step = 1; step <= STEPS; ++step) {
        while (me >= 2 && *flag != step) {
            sched_yield();
        }
        shmem_long_p(&s->flag, step, 3 - me);
        while (me < 2 && *flag != step) {
            sched_yield();
        }
    }
}

IDIOM(flag_by_atomic_loads) {
    if (me == 0) {
        shmem_long_put(s->data, buffer, WORDS, 3);
        shmem_fence();
        raise_flag(&s->flag, 3);
    } else if (me == 3) {
        while (__atomic_load_n(&s->flag, __ATOMIC_ACQUIRE) == 0) {
            sched_yield();
        }
        use(s->data[0] + shmem_long_g(s->data, me));
        s->flag = 0;
    }
}

IDIOM(flag_by_plain_loads_that_is_marked) {
    shmemx_allow_races(&s->flag, sizeof s->flag);
    if (me == 0) {
        s->data[0] = 1;
        shmem_quiet();
        s->flag = 1;
    } else if (me == 3) {
        while (shmem_long_g(&s->flag, 0) == 0) {
            sched_yield();
        }
        use(shmem_long_g(s->data, 0));
    }
}

IDIOM(flag_by_store_through_pointer) {
    if (me == 0) {
        shmem_long_put(heap->data, buffer, WORDS, 1);
        shmem_fence();
        __atomic_store_n((long*)shmem_ptr(&heap->flag, 1), 1, __ATOMIC_RELEASE);
    } else if (me == 1) {
        await_flag(&heap->flag);
        use(heap->data[0] + shmem_long_g(heap->data, me));
    }
}

IDIOM(loop_until_test_fails) {
    if (me == 0) {
        shmem_long_put(s->data, buffer, WORDS, 3);
        shmem_fence();
        raise_flag(&s->flag, 3);
    } else if (me == 3) {
        while (shmem_long_test(&s->flag, SHMEM_CMP_EQ, 0)) {
            sched_yield();
        }
        use(s->data[0]);
    }
}

IDIOM(signal_passed_on) {
    if (me == 0) {
        shmem_long_put_signal(s->data, buffer, WORDS, &s->signal, 1, SHMEM_SIGNAL_SET, 2);
    } else if (me == 2) {
        while (shmem_signal_fetch(&s->signal) == 0) {
            sched_yield();
        }
        raise_flag(&s->flag, 1);
    } else if (me == 1) {
        await_flag(&s->flag);
        shmem_long_put(s->data, buffer, WORDS, 2);
    }
}

IDIOM(signals_added_up) {
    shmem_long_put_signal_nbi(&s->data[me], buffer, 1, &s->signal, 1, SHMEM_SIGNAL_ADD, 3);
    if (me == 3) {
        shmem_signal_wait_until(&s->signal, SHMEM_CMP_EQ, 4);
        use(s->data[0] + s->data[1] + s->data[2] + s->data[3]);
    }
}

IDIOM(flags_of_all) {
    shmem_long_p(&s->data[me], 1, 0);
    shmem_fence();
    shmem_long_p(&s->flags[me], 1, 0);
    if (me == 0) {
        shmem_long_wait_until_all(s->flags, 4, NULL, SHMEM_CMP_EQ, 1);
        use(s->data[0] + s->data[1] + s->data[2] + s->data[3]);
        memset(s->flags, 0, sizeof s->flags);
    }
}

IDIOM(lock_around_update) {
    for (int step = 0; step < STEPS; ++step) {
        shmem_set_lock(&s->lock);
        shmem_long_p(s->data, (me == 0 ? s->data[0] : shmem_long_g(s->data, 0)) + 1, 0);
        shmem_clear_lock(&s->lock);
    }
}

IDIOM(lock_from_compare_swap) {
    for (int step = 0; step < STEPS; ++step) {
        while (shmem_long_atomic_compare_swap(&s->flag, 0, 1, 2) != 0) {
            sched_yield();
        }
        shmem_long_p(s->data, shmem_long_g(s->data, 2) + 1, 2);
        shmem_fence();
        shmem_long_atomic_set(&s->flag, 0, 2);
    }
}

IDIOM(last_to_count_reads_all) {
    shmem_long_p(&s->data[me], 1, 1);
    shmem_quiet();
    long before = 0;
    shmem_long_atomic_fetch_inc_nbi(&before, &s->flag, 2);
    shmem_quiet();
    if (before == 3) {
        shmem_long_get(buffer, s->data, 4, 1);
    }
}

IDIOM(counter_hands_out_slots) {
    for (int step = 0; step < WORDS; ++step) {
        shmem_long_p(&s->wide[shmem_long_atomic_fetch_inc(&s->flag, 0)], me, 3);
    }
}

IDIOM(double_buffering) {
    for (uint64_t step = 1; step <= STEPS; ++step) {
        long* const inbox = step % 2 != 0 ? s->data : s->other;
        shmem_fence();
        shmem_long_put_signal(inbox, buffer, WORDS, &s->signal, step, SHMEM_SIGNAL_SET, 3 - me);
        shmem_signal_wait_until(&s->signal, SHMEM_CMP_GE, step);
        use(inbox[1]);
    }
}

IDIOM(reductions_in_a_row) {
    for (int step = 0; step < STEPS; ++step) {
        s->data[0] = step;
        shmem_long_sum_reduce(SHMEM_TEAM_WORLD, s->data, s->data, 1);
        shmem_long_broadcast(SHMEM_TEAM_WORLD, s->other, s->data, 1, step % 4);
        use(s->other[0]);
    }
}

IDIOM(block_is_reused) {
    for (int step = 0; step < 4; ++step) {
        long* const block = shmem_malloc(sizeof *block);
        step % 2 == 0 ? shmem_long_p(block, 1, 3 - me) : (void)(*block = 2);
        shmem_free(block);
    }
}

static void* put_from_thread(void* unused) {
    shmem_long_put(s->data, buffer, WORDS, 3 - me);
    return unused;
}

IDIOM(threads_are_one_timeline) {
    pthread_t thread;
    pthread_create(&thread, NULL, put_from_thread, NULL);
    pthread_join(thread, NULL);
    shmem_barrier_all();
    use(s->data[0]);
}
