# The public headers must compile without a warning in each language and at each standard that programs use, with
# the inline forms and without. Each test compiles one file.

set(strict -Wall -Wextra -Wconversion -Wshadow -Wundef -Werror -pedantic -I${PROJECT_SOURCE_DIR}/include)

function(add_header_test name language standard source)
    add_test(NAME headers.${name} COMMAND ${CMAKE_${language}_COMPILER} -std=${standard} ${strict} ${ARGN}
        -S -o /dev/null ${CMAKE_CURRENT_SOURCE_DIR}/${source})
    set_tests_properties(headers.${name} PROPERTIES LABELS headers TIMEOUT 120)
endfunction()

foreach(level O0 O2)
    add_header_test(c99.${level} C c99 old_program.c -${level})
    add_header_test(c11.${level} C c11 old_program.c -${level})
    add_header_test(c11-generics.${level} C c11 generics.c -${level})
    add_header_test(c++11.${level} CXX c++11 overloads.cpp -${level})
    add_header_test(c++20.${level} CXX c++20 overloads.cpp -${level})
endforeach()
add_header_test(extern-c CXX c++11 overloads.cpp -O2 -DIN_EXTERN_C)

add_header_test(deprecation-on-request C c99 old_program.c -O2 -DSHMEM_DEPRECATION_WARNINGS)
set_tests_properties(headers.deprecation-on-request PROPERTIES PASS_REGULAR_EXPRESSION "start_pes[^\n]*deprecated")

foreach(way WITH WITHOUT)
    string(TOLOWER headers.tool-${way}-pshmem name)
    add_test(NAME ${name} COMMAND ${CMAKE_CXX_COMPILER} ${strict} -D${way}_PSHMEM
        -S -o - ${CMAKE_CURRENT_SOURCE_DIR}/tool.cpp)
    set_tests_properties(${name} PROPERTIES LABELS headers TIMEOUT 120
        PASS_REGULAR_EXPRESSION "\nshmem_set_lock:" FAIL_REGULAR_EXPRESSION "error:")
endforeach()

# Never built. It puts these files, with their flags, where clang-tidy and editors look.
add_library(header_programs OBJECT EXCLUDE_FROM_ALL generics.c old_program.c overloads.cpp tool.cpp)
target_link_libraries(header_programs PRIVATE shmem)
set_target_properties(header_programs PROPERTIES CXX_STANDARD 11)
