add_library(test_catch STATIC catch_session.cpp)
target_include_directories(test_catch PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(test_catch PUBLIC ISOSHMEM_CATCH_MAJOR=${Catch2_VERSION_MAJOR})
target_link_libraries(test_catch PUBLIC Catch2::Catch2)
# Optimising Catch2's macros takes far longer than running them.
target_compile_options(test_catch PUBLIC -O0)

add_library(test_plain_main STATIC plain_main.cpp)
target_link_libraries(test_plain_main PUBLIC test_catch)

add_library(test_command STATIC command.cpp)
target_include_directories(test_command PUBLIC ${PROJECT_SOURCE_DIR}/tests)

add_library(test_layout STATIC layout.cpp process.cpp)
target_include_directories(test_layout PUBLIC ${PROJECT_SOURCE_DIR}/tests)
if(ISOSHMEM_SANITIZE)
    target_compile_definitions(test_layout PUBLIC ISOSHMEM_SANITIZED)
endif()

if(ISOSHMEM_SANITIZE MATCHES undefined)
    add_library(test_vptr_check STATIC vptr_check.c)
    target_link_libraries(test_vptr_check PRIVATE ${CMAKE_DL_LIBS})
    target_link_libraries(test_layout PRIVATE test_vptr_check)
    target_link_libraries(oshrun PRIVATE test_vptr_check)
endif()

add_library(test_leak_check STATIC leak_check.c)
target_include_directories(test_leak_check PUBLIC ${PROJECT_SOURCE_DIR}/tests)
# Also in a program that does not call it.
target_link_options(test_leak_check INTERFACE LINKER:--undefined=will_exit_without_finalize)

add_library(test_pe STATIC pe.cpp)
target_link_libraries(test_pe PUBLIC test_layout test_leak_check shmem Threads::Threads)

add_library(test_pe_main STATIC pe_main.cpp)
target_link_libraries(test_pe_main PUBLIC test_pe test_catch)

add_library(library_global SHARED library_globals.c)

include(Jobs.cmake)
