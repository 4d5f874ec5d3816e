# Compiles SOURCE once. The errors must be at the marked lines, all of them and nowhere else: one inside a header
# would mean that a misuse got past its concept. The types whose names start with warned_ must get the
# warning about pointers, and no others.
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

string(REGEX MATCHALL "holds_a_pointer[^\n]*" warnings "${output}")
string(REGEX MATCHALL "[a-z]+_[a-z]+_type" warned "${warnings}")
string(REGEX MATCHALL "warned_[a-z]+_type" to_warn "${text}")
foreach(names warned to_warn)
    list(REMOVE_DUPLICATES ${names})
    list(SORT ${names})
endforeach()
if(NOT to_warn OR NOT warned STREQUAL to_warn)
    message(FATAL_ERROR "expected warnings about ${to_warn}\nbut found them about ${warned}\n${output}")
endif()
