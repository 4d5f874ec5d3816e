# add_job_tests(<name> LAYOUTS <layout>... [LABELS <label>...] [ENVIRONMENT <NAME=VALUE>...] [MAY_PRINT] [NEVER_LATE]
#               [MODEL_NIC <trait>...] [BEHIND <script>] COMMAND <target> <argument>...)
#
# Adds a test <name>.<layout> that runs the program under oshrun, for each layout. It passes if the job succeeds
# within its time limit and, unless MAY_PRINT is given, prints nothing. NEVER_LATE is for a test of what late
# delivery is meant to change; it ignores SHMEM_LATE_DELIVERY. With MODEL_NIC the job runs on the model in
# tests/nic, and the library finds the rma route by itself. BEHIND names a script that starts each PE.
#
# A layout is direct-<PEs>, or <network>-<PEs>on<virtual nodes> with a network of auto, am, rma or mixed; see
# layout.hpp. With rr at its end, the PEs are dealt to the nodes round-robin.
# Each test is labelled direct, am, rma or mixed.
function(add_job_tests name)
    cmake_parse_arguments(PARSE_ARGV 1 job "MAY_PRINT;NEVER_LATE" BEHIND "LAYOUTS;LABELS;ENVIRONMENT;MODEL_NIC;COMMAND")
    list(POP_FRONT job_COMMAND program)
    set(seconds 240)
    if(ISOSHMEM_SANITIZE)
        set(seconds 600)
    endif()
    math(EXPR seconds_for_ctest "${seconds} + 20")
    set(am_settings SHMEM_TRANSPORT=am)
    set(rma_settings SHMEM_TRANSPORT=rma)
    set(mixed_settings SHMEM_TRANSPORT=rma SHMEM_ATOMICS=cpu)
    if(job_MODEL_NIC)
        set(rma_settings)
        set(mixed_settings SHMEM_ATOMICS=cpu)
        list(JOIN job_MODEL_NIC , traits)
        set(on_model_nic ${PROJECT_SOURCE_DIR}/tests/nic/on-model-nic $<TARGET_FILE:model_nic> ${traits})
    endif()

    foreach(layout IN LISTS job_LAYOUTS)
        if(NOT layout MATCHES "^(direct|auto|am|rma|mixed)-([0-9]+)(on([0-9]+)(rr)?)?$")
            message(FATAL_ERROR "${layout} is not a layout")
        endif()
        set(network ${CMAKE_MATCH_1})
        set(options -n ${CMAKE_MATCH_2} --timeout ${seconds})
        if(CMAKE_MATCH_4 AND NOT CMAKE_MATCH_5)
            list(APPEND options --virtual-nodes ${CMAKE_MATCH_4})
        endif()
        string(REPLACE auto am label ${network})
        set(environment TEST_LAYOUT=${layout} UCX_NET_DEVICES=lo ${${network}_settings} ${job_ENVIRONMENT})

        add_test(NAME ${name}.${layout} COMMAND oshrun ${options} ${on_model_nic} ${job_BEHIND} $<TARGET_FILE:${program}> ${job_COMMAND})
        set_tests_properties(${name}.${layout} PROPERTIES
            ENVIRONMENT "${environment}" LABELS "${label};${job_LABELS}" TIMEOUT ${seconds_for_ctest})
        if(job_NEVER_LATE)
            set_tests_properties(${name}.${layout} PROPERTIES ENVIRONMENT_MODIFICATION SHMEM_LATE_DELIVERY=unset:)
        endif()
        if(NOT job_MAY_PRINT)
            set_tests_properties(${name}.${layout} PROPERTIES FAIL_REGULAR_EXPRESSION ".")
        endif()
    endforeach()
endfunction()
