# Each test is a script that installs or packages this build and uses the result as a user would.

# add_install_test(<name> <script> [<argument>...])
function(add_install_test name script)
    add_test(NAME install.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
    string(JOIN : prefixes ${CMAKE_PREFIX_PATH})
    cmake_path(GET CMAKE_COMMAND PARENT_PATH cmake_directory)
    set(environment
        TEST_BUILD=${PROJECT_BINARY_DIR} TEST_VERSION=${PROJECT_VERSION} TEST_SANITIZE=${ISOSHMEM_SANITIZE}
        CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER} CMAKE_GENERATOR=${CMAKE_GENERATOR})
    set_tests_properties(install.${name} PROPERTIES
        ENVIRONMENT "${environment}"
        ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:${cmake_directory};CMAKE_PREFIX_PATH=path_list_prepend:${prefixes}"
        LABELS install SKIP_RETURN_CODE 77 TIMEOUT 240)
endfunction()

if(CMAKE_CROSSCOMPILING OR NOT ISOSHMEM_INSTALL)
    return()
endif()

foreach(name prefix find-package pkg-config module tarball deb fetch-content dependencies cuda-toolkit man-pages exports)
    add_install_test(${name} ${name}.sh)
endforeach()

add_install_test(fetch-content-build fetch-content.sh --build)
set_tests_properties(install.fetch-content-build PROPERTIES LABELS "install;slow" TIMEOUT 1800)

# Never built by default. It gives these files their flags, for clang-tidy, editors and the test below.
add_library(install_programs OBJECT EXCLUDE_FROM_ALL layout.cpp local_block.c consumer/histogram.cpp)
target_link_libraries(install_programs PRIVATE isoshmem_core Isoshmem::pgas)

add_test(NAME install.layout COMMAND_EXPAND_LISTS COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only
    "-I$<JOIN:$<TARGET_PROPERTY:install_programs,INCLUDE_DIRECTORIES>,;-I>" ${CMAKE_CURRENT_SOURCE_DIR}/layout.cpp)
set_tests_properties(install.layout install.exports PROPERTIES LABELS "install;compatibility" TIMEOUT 240)
