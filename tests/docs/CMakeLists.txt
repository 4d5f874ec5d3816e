# The manual: its programs run, its links lead somewhere, and its names are those of the product.

find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
set(compiler_for_programs oshcc)
set(compiler_for_programs-c++ oshc++)
foreach(part programs programs-c++ links names)
    string(REPLACE -c++ "" module test_${part})
    if(Python3_FOUND)
        add_test(NAME docs.${part} COMMAND ${Python3_EXECUTABLE} -B -m unittest ${module}
            WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    else()
        add_test(NAME docs.${part} COMMAND ${CMAKE_COMMAND} -E echo "Skipped: Python 3.10 or later is not installed.")
        set_tests_properties(docs.${part} PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: ")
    endif()
    set_tests_properties(docs.${part} PROPERTIES LABELS docs TIMEOUT 600
        ENVIRONMENT "TEST_BIN=${ISOSHMEM_BIN_DIR};TEST_SANITIZE=${ISOSHMEM_SANITIZE};TEST_COMPILER=${compiler_for_${part}}")
endforeach()
set_property(TEST docs.programs-c++ APPEND PROPERTY LABELS slow)

if(TARGET reference)
    # The commands of that target, since a test must not start the build tool.
    set(folder ${PROJECT_BINARY_DIR}/docs/reference)
    set(expand ${Python3_EXECUTABLE} ${PROJECT_SOURCE_DIR}/docs/reference/expand_headers.py ${CMAKE_C_COMPILER}
        ${PROJECT_SOURCE_DIR}/include ${folder}/c)
    list(JOIN expand , expand)
    add_test(NAME docs.reference COMMAND ${Python3_EXECUTABLE} -B -m unittest test_reference
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(docs.reference PROPERTIES LABELS docs TIMEOUT 300
        ENVIRONMENT "TEST_BIN=${ISOSHMEM_BIN_DIR};TEST_REFERENCE=${expand}|${DOXYGEN_EXECUTABLE},${folder}/Doxyfile.reference")
else()
    add_test(NAME docs.reference COMMAND ${CMAKE_COMMAND} -E echo "Skipped: Doxygen or Python 3.10 is not installed.")
    set_tests_properties(docs.reference PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: ")
endif()
