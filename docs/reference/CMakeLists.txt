# The optional target `reference`: the API reference, in reference/html. An undocumented public name is an error.

find_package(Doxygen QUIET)
find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(NOT DOXYGEN_FOUND OR NOT Python3_FOUND)
    return()
endif()

set(c_headers ${CMAKE_CURRENT_BINARY_DIR}/c)
add_custom_target(reference_headers VERBATIM
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/expand_headers.py ${CMAKE_C_COMPILER} ${PROJECT_SOURCE_DIR}/include ${c_headers})

file(GLOB cpp_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/shmem/*.hpp
    ${PROJECT_SOURCE_DIR}/include/shmem/*/*.hpp)
list(FILTER cpp_headers EXCLUDE REGEX /shmem/detail/)
set(DOXYGEN_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/reference)
set(DOXYGEN_USE_MDFILE_AS_MAINPAGE ${CMAKE_CURRENT_SOURCE_DIR}/index.md)
set(DOXYGEN_STRIP_FROM_PATH ${c_headers} ${PROJECT_SOURCE_DIR}/include)
set(DOXYGEN_STRIP_FROM_INC_PATH ${PROJECT_SOURCE_DIR}/include)
set(DOXYGEN_EXCLUDE_SYMBOLS shmem::detail std ISOSHMEM_*)
set(DOXYGEN_JAVADOC_AUTOBRIEF YES)
set(DOXYGEN_DISTRIBUTE_GROUP_DOC YES)
set(DOXYGEN_VERBATIM_HEADERS NO)
set(DOXYGEN_HAVE_DOT NO)
set(DOXYGEN_QUIET YES)
set(DOXYGEN_WARN_AS_ERROR FAIL_ON_WARNINGS)
doxygen_add_docs(reference ${CMAKE_CURRENT_SOURCE_DIR}/index.md ${c_headers} ${cpp_headers})
add_dependencies(reference reference_headers)
