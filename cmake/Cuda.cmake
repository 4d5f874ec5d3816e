# Programs with kernels, for the examples and the tests. The library itself needs no toolkit, so one that does not
# work is left out with a warning. ISOSHMEM_CUDA_FOUND says which it is.
#
# nvcc only compiles, with its own choice of host compiler. Enabling CMake's CUDA language instead would fail the
# configuration where nvcc does not accept our compiler.

find_program(ISOSHMEM_NVCC nvcc HINTS ENV CUDA_PATH PATH_SUFFIXES bin DOC "NVIDIA's compiler; OFF leaves its programs out")

# The directories that nvcc, in its verbose `output`, names after `flag` on the line of `variable`.
function(isoshmem_nvcc_directories result output variable flag)
    string(REGEX MATCH "#\\$ ${variable}=([^\n]*)" line "${output}")
    separate_arguments(words UNIX_COMMAND "${CMAKE_MATCH_1}")
    list(FILTER words INCLUDE REGEX "^${flag}")
    list(TRANSFORM words REPLACE "^${flag}" "")
    set(${result} ${words} PARENT_SCOPE)
endfunction()

# Where nvcc lies says nothing of its toolkit, since it may be a wrapper. So it compiles a kernel, and tells.
function(isoshmem_find_cuda_toolkit)
    set(ISOSHMEM_CUDA_FOUND OFF PARENT_SCOPE)
    if(NOT ISOSHMEM_NVCC)
        return()
    endif()
    if(NOT ISOSHMEM_NVCC STREQUAL "${ISOSHMEM_NVCC_THAT_WORKS}")
        foreach(result ISOSHMEM_NVCC_THAT_WORKS ISOSHMEM_CUDA_HEADERS ISOSHMEM_CUDA_RUNTIME)
            unset(${result} CACHE)
        endforeach()
        set(probe ${PROJECT_BINARY_DIR}/CMakeFiles/nvcc_probe)
        file(WRITE ${probe}.cu "__global__ void probe() {}\n")
        execute_process(COMMAND ${ISOSHMEM_NVCC} -v -c ${probe}.cu -o ${probe}.o TIMEOUT 120
            RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
        set(consequence "The programs with GPU kernels are left out; -DISOSHMEM_NVCC=OFF does that quietly.")
        if(NOT status EQUAL 0)
            string(REGEX REPLACE "#\\$ [^\n]*\n" "" errors "${output}")
            message(WARNING "${consequence}\n  ${ISOSHMEM_NVCC} cannot compile a kernel (${status}).\n${errors}")
            return()
        endif()

        isoshmem_nvcc_directories(header_directories "${output}" INCLUDES -I)
        isoshmem_nvcc_directories(library_directories "${output}" LIBRARIES -L)
        find_path(ISOSHMEM_CUDA_HEADERS cuda.h HINTS ${header_directories} NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH)
        find_library(ISOSHMEM_CUDA_RUNTIME cudart_static HINTS ${library_directories} NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH)
        if(NOT ISOSHMEM_CUDA_HEADERS OR NOT ISOSHMEM_CUDA_RUNTIME)
            message(WARNING "${consequence}\n  The toolkit of ${ISOSHMEM_NVCC} lacks cuda.h or libcudart_static.a.")
            return()
        endif()
        set(ISOSHMEM_NVCC_THAT_WORKS ${ISOSHMEM_NVCC} CACHE INTERNAL "Spares later configurations the trial")
    endif()
    set(ISOSHMEM_CUDA_FOUND ON PARENT_SCOPE)
endfunction()

function(isoshmem_add_cuda_program name source)
    add_custom_command(OUTPUT ${name}.o DEPENDS ${source} DEPFILE ${name}.d VERBATIM
        COMMAND ${ISOSHMEM_NVCC} -O2 -Xcompiler=-fPIC,-Wall $<$<BOOL:${ISOSHMEM_WERROR}>:-Werror=all-warnings>
            -I${PROJECT_SOURCE_DIR}/include -MD -MF ${name}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${name}.o
        COMMAND_EXPAND_LISTS)
    add_executable(${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
    target_link_libraries(${name} PRIVATE shmem ${ISOSHMEM_CUDA_RUNTIME} rt ${CMAKE_DL_LIBS})
endfunction()

isoshmem_find_cuda_toolkit()
