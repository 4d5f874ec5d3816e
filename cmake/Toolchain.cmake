# Language level, warnings, sanitizers and the shape of the build tree.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(-Wall -Wextra -Wconversion $<$<BOOL:${ISOSHMEM_WERROR}>:-Werror>)

if(ISOSHMEM_SANITIZE)
    add_compile_options(-fsanitize=${ISOSHMEM_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -g1)
    add_link_options(-fsanitize=${ISOSHMEM_SANITIZE})
    if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
        # Our fences order stores between processes, which ThreadSanitizer does not see in any case.
        add_compile_options(-Wno-tsan)
    endif()
endif()

# The build tree has the bin, lib and include of an installation, so its tools work in place.
set(ISOSHMEM_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(ISOSHMEM_LIB_DIR ${PROJECT_BINARY_DIR}/lib)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)

list(PREPEND CMAKE_INSTALL_RPATH "$ORIGIN/../lib")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
