# Language level, warnings, sanitizers and the shape of the build tree.

if((CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 11) OR
    (CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16))
    message(FATAL_ERROR "Isoshmem needs GCC 11 or Clang 16, or later. ${CMAKE_CXX_COMPILER} is "
        "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}; name another in CXX.")
endif()
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_QUIET ON)
check_c_source_compiles("#include <features.h>\nint main(void) { return sizeof(char[__GLIBC_PREREQ(2, 28) ? 1 : -1]); }"
    ISOSHMEM_HAS_GLIBC)
if(NOT ISOSHMEM_HAS_GLIBC)
    message(FATAL_ERROR "Isoshmem needs Linux with glibc 2.28 or later.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_C_STANDARD 11)

if(PROJECT_IS_TOP_LEVEL)
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
    if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
        set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
    endif()
else()
    # The build type is the parent's to choose. One that chooses none still gets a fast library.
    add_compile_options($<$<CONFIG:>:-O3>)
endif()

add_compile_options(-Wall -Wextra -Wconversion $<$<BOOL:${ISOSHMEM_WERROR}>:-Werror>)

if(ISOSHMEM_SANITIZE)
    set(ISOSHMEM_SANITIZE_FLAG -fsanitize=${ISOSHMEM_SANITIZE})
    # At -O1, GCC takes many minutes to instrument the flattened collectives.
    add_compile_options(${ISOSHMEM_SANITIZE_FLAG} -fno-sanitize-recover=all -fno-omit-frame-pointer -O0 -g1)
    add_link_options(${ISOSHMEM_SANITIZE_FLAG})
    if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
        # Our fences order stores between processes, which ThreadSanitizer does not see in any case.
        add_compile_options(-Wno-tsan)
    else()
        # Or the sanitizer's state would be among the static data, and change while instrumented code moves that.
        execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-runtime-dir OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
        add_link_options(-shared-libsan LINKER:-rpath,${runtime})
    endif()
endif()

# The build tree has the bin, lib and include of an installation, so its tools work in place.
set(ISOSHMEM_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(ISOSHMEM_LIB_DIR ${PROJECT_BINARY_DIR}/lib)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)

list(PREPEND CMAKE_INSTALL_RPATH "$ORIGIN/../lib")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# Most of the time that a C++ file takes goes to its headers, so files are compiled together. The names in one
# target's unnamed namespaces must therefore differ. Whole targets are for builds that do not optimise: a flattened
# function takes in all that it can reach in its unit.
function(isoshmem_unity_build directory)
    get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
    foreach(target IN LISTS targets)
        get_target_property(sources ${target} SOURCES)
        list(FILTER sources INCLUDE REGEX "^[^/].*\\.cpp$")
        list(LENGTH sources count)
        if(count GREATER 1)
            set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
            foreach(source IN LISTS sources)
                set(group "")
                if(NOT ISOSHMEM_UNITY STREQUAL "TARGET")
                    string(REGEX MATCH "^[^/]*/" folder ${source})
                    string(MAKE_C_IDENTIFIER "${folder}" group)
                endif()
                set_property(SOURCE ${directory}/${source} DIRECTORY ${directory} PROPERTY UNITY_GROUP all_${group})
            endforeach()
        endif()
    endforeach()
    get_directory_property(subdirectories DIRECTORY ${directory} SUBDIRECTORIES)
    foreach(subdirectory IN LISTS subdirectories)
        isoshmem_unity_build(${subdirectory})
    endforeach()
endfunction()
