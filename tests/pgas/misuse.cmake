# Compiles SOURCE. The errors must be at the marked lines, all of them and nowhere else: one inside a header
# would mean that a misuse got past its concept.
cmake_minimum_required(VERSION 3.22)

execute_process(COMMAND ${COMPILER} -std=c++20 -fsyntax-only -I${INCLUDE} ${SOURCE} ERROR_VARIABLE output)
string(REGEX MATCHALL "[^/\n]+:[0-9]+:[0-9]+: error" found "${output}")
list(TRANSFORM found REPLACE ":[0-9]+: error" "")
list(REMOVE_DUPLICATES found)

file(READ ${SOURCE} text)
string(REPLACE ";" "" text "${text}")
string(REGEX REPLACE "[][]" "" text "${text}")
string(REPLACE "\n" ";" lines "${text}")
get_filename_component(name ${SOURCE} NAME)
set(number 0)
foreach(line IN LISTS lines)
    math(EXPR number "${number} + 1")
    if(line MATCHES "// refused$")
        list(APPEND expected ${name}:${number})
    endif()
endforeach()

if(NOT expected OR NOT found STREQUAL expected)
    message(FATAL_ERROR "expected errors at ${expected}\nbut found them at ${found}\n${output}")
endif()

# These reach the library through a parameter pack, so an assertion refuses them, and must say why.
foreach(case "ERROR_CODE;of a std::error_code" "CHAR_ARRAY;could be text or bytes")
    list(GET case 0 macro)
    list(GET case 1 phrase)
    execute_process(COMMAND ${COMPILER} -std=c++20 -fsyntax-only -D${macro} -I${INCLUDE} ${SOURCE} ERROR_VARIABLE output)
    if(NOT output MATCHES "static.assert[^\n]*${phrase}")
        message(FATAL_ERROR "expected an assertion with '${phrase}'\n${output}")
    endif()
endforeach()
