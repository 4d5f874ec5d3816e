# Seeded random programs, checked against a model. scripts/test-random repeats these tests with other seeds.

add_executable(random_program epochs.cpp main.cpp steps.cpp)
target_link_libraries(random_program PRIVATE test_pe)

set(every_route direct-3 am-2on2 rma-2on2 auto-4on2 mixed-3on2)
set(round_robin auto-5on2rr rma-3on2rr mixed-4on2rr)

add_job_tests(random.one-thread LAYOUTS ${every_route} ${round_robin} direct-1 direct-2 direct-8 am-7on3 am-5on5 rma-3on2
    LABELS random COMMAND random_program 1 1 2)
add_job_tests(random.threads LAYOUTS ${every_route} ${round_robin} LABELS random threads COMMAND random_program 3 5)

# Where the kernel does not copy for them, windows within a node go through the mailboxes.
set(by_mailbox LAYOUTS direct-3 auto-4on2 rma-3on2 ENVIRONMENT SHMEM_CROSS_MEMORY=off)
add_job_tests(random.by-mailbox ${by_mailbox} LABELS random COMMAND random_program 2 3)

if(ISOSHMEM_LIBFABRIC_FOUND)
    add_job_tests(random.on-ofi LAYOUTS auto-4on2 rma-2on2 mixed-3on2 ENVIRONMENT SHMEM_NETWORK=ofi FI_PROVIDER=ofi_rxm,tcp LABELS random ofi
        COMMAND random_program 2 4)
endif()
