# Programs with kernels, for the examples and the tests. The library itself needs no toolkit.

find_program(ISOSHMEM_NVCC nvcc HINTS ENV CUDA_PATH PATH_SUFFIXES bin DOC "NVIDIA's compiler; OFF leaves its programs out")

# nvcc only compiles, with its own choice of host compiler. Enabling CMake's CUDA language instead would add
# seconds to every configuration, and fail it where nvcc does not accept our compiler.
function(isoshmem_add_cuda_program name source)
    cmake_path(GET ISOSHMEM_NVCC PARENT_PATH nvcc_directory)
    find_library(ISOSHMEM_CUDA_RUNTIME cudart_static HINTS ${nvcc_directory}/../lib64 ${nvcc_directory}/../lib REQUIRED)
    add_custom_command(OUTPUT ${name}.o DEPENDS ${source} DEPFILE ${name}.d VERBATIM
        COMMAND ${ISOSHMEM_NVCC} -O2 -Xcompiler=-fPIC,-Wall $<$<BOOL:${ISOSHMEM_WERROR}>:-Werror=all-warnings>
            -I${PROJECT_SOURCE_DIR}/include -MD -MF ${name}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${name}.o
        COMMAND_EXPAND_LISTS)
    add_executable(${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
    target_link_libraries(${name} PRIVATE shmem ${ISOSHMEM_CUDA_RUNTIME} rt ${CMAKE_DL_LIBS})
endfunction()
