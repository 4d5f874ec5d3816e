# Pure code, tested in one process.

add_library(schedule_model STATIC schedule_model.cpp)
target_link_libraries(schedule_model PUBLIC isoshmem_core)

add_executable(unit_tests am_protocol_test.cpp allocator_test.cpp device_policy_test.cpp haste_test.cpp
    policy_test.cpp schedule_test.cpp)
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

add_test(NAME unit.layering COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/layering.cmake)
set_tests_properties(unit.layering PROPERTIES TIMEOUT 60 LABELS unit)
