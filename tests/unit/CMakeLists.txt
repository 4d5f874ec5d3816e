# Code that is tested in one process, with no job.

add_library(schedule_model STATIC schedule_model.cpp)
target_link_libraries(schedule_model PUBLIC isoshmem_core)

add_executable(unit_tests addresses_test.cpp allocator_test.cpp am_protocol_test.cpp biased_lock_test.cpp
    debug_info_test.cpp delays_test.cpp device_policy_test.cpp eager_flush_test.cpp fabric_contract_test.cpp liveness_test.cpp mailbox_test.cpp
    message_order_test.cpp network_choice_test.cpp node_batches_test.cpp policy_test.cpp ports_test.cpp route_test.cpp sender_contract_test.cpp
    schedule_test.cpp worker_test.cpp)
target_link_libraries(unit_tests PRIVATE test_plain_main isoshmem_core schedule_model)

set(seconds 120)
if(ISOSHMEM_SANITIZE)
    set(seconds 600)
elseif(CMAKE_CROSSCOMPILING)
    set(seconds 300) # under an emulator
endif()
foreach(group am_protocol allocator policy schedule)
    add_test(NAME unit.${group} COMMAND unit_tests [${group}])
    set_tests_properties(unit.${group} PROPERTIES TIMEOUT ${seconds} LABELS "unit;pure")
endforeach()

add_test(NAME unit.biased_lock COMMAND unit_tests [biased_lock])
set_tests_properties(unit.biased_lock PROPERTIES TIMEOUT ${seconds} LABELS "unit;threads")

# These have one PE, which reaches itself. The GPU is the stand-in of tests/device.
add_dependencies(unit_tests stand_in_driver)
foreach(group fabrics large-job messages senders threads)
    add_test(NAME unit.${group} COMMAND unit_tests [${group}])
    set_tests_properties(unit.${group} PROPERTIES TIMEOUT ${seconds} LABELS "unit;threads"
        ENVIRONMENT "UCX_NET_DEVICES=lo;STAND_IN_HOST_COPIES=1;LD_LIBRARY_PATH=$<TARGET_FILE_DIR:stand_in_driver>")
    if(ISOSHMEM_SANITIZE) # libshmem.so would do this as it is loaded, since UCX's hooks crash in a sanitizer's
        set_property(TEST unit.${group} APPEND PROPERTY ENVIRONMENT UCX_MEM_EVENTS=no)
    endif()
endforeach()

add_test(NAME unit.layering COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/layering.cmake)
set_tests_properties(unit.layering PROPERTIES TIMEOUT 60 LABELS unit)
