# Device memory. device.* run on the stand-in driver; gpu.* are the same programs on the real one, and are
# skipped where there is none.

set(stand_in_directory ${CMAKE_CURRENT_BINARY_DIR}/stand-in)
set(broken_driver_directory ${CMAKE_CURRENT_BINARY_DIR}/broken-driver)
file(CONFIGURE OUTPUT ${broken_driver_directory}/libcuda.so.1 CONTENT "")

add_library(stand_in_driver SHARED stand_in/driver.cpp stand_in/engine.cpp stand_in/memory.cpp)
target_include_directories(stand_in_driver PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(stand_in_driver PRIVATE isoshmem_base)
set_target_properties(stand_in_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${stand_in_directory})

# The stand-in NIC has UCX's own name, so it must ask for the real one by its path. Linking to a library that
# gives that path as its name has this effect.
file(CONFIGURE OUTPUT nothing.c CONTENT "int nothing;\n")
add_library(ucx_by_path SHARED ${CMAKE_CURRENT_BINARY_DIR}/nothing.c)
set_target_properties(ucx_by_path PROPERTIES NO_SONAME ON LINK_OPTIONS LINKER:-soname,${UCX_LIBDIR}/libucp.so.0)
add_library(stand_in_nic MODULE stand_in/nic.cpp)
target_include_directories(stand_in_nic PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(stand_in_nic SYSTEM PRIVATE ${UCX_INCLUDE_DIRS})
target_link_libraries(stand_in_nic PRIVATE stand_in_driver ucx_by_path ${CMAKE_DL_LIBS})
target_link_options(stand_in_nic PRIVATE LINKER:-soname,libucp.so.0 LINKER:--no-as-needed)

add_library(device_programs OBJECT buffers.cpp collectives.cpp situations.cpp transfers.cpp)
target_link_libraries(device_programs PUBLIC test_scenario_main isoshmem_core)
target_compile_options(device_programs PRIVATE -O1) # which inlines operations in every kind of build
add_executable(device_program)
add_executable(device_program_with_kernels static_runtime.c)
foreach(program device_program device_program_with_kernels)
    target_link_libraries(${program} PRIVATE device_programs)
    add_dependencies(${program} stand_in_driver stand_in_nic)
endforeach()

set(small SHMEM_DEVICE_PIECE_SIZE=160K SHMEM_DEVICE_SIZE=32M)
set(stand_in ${small} LD_LIBRARY_PATH=${stand_in_directory})
set(no_ipc ${stand_in} STAND_IN_GPUS=2 STAND_IN_PEER_ACCESS=off)
set(nic ${stand_in} STAND_IN_NIC_LIBRARY=$<TARGET_FILE:stand_in_nic> UCX_MEM_EVENTS=no)

function(add_gpu_tests name)
    cmake_parse_arguments(PARSE_ARGV 1 job "" "" "LAYOUTS;COMMAND")
    add_job_tests(gpu.${name} ${job_UNPARSED_ARGUMENTS} LAYOUTS ${job_LAYOUTS} LABELS gpu ENVIRONMENT ${small}
        BEHIND ${CMAKE_CURRENT_SOURCE_DIR}/if-gpu COMMAND ${job_COMMAND})
    list(TRANSFORM job_LAYOUTS PREPEND gpu.${name}.)
    set_tests_properties(${job_LAYOUTS} PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: ")
endfunction()

foreach(name contiguous strided single_values after_memset pointers threads collectives requests)
    set(layouts direct-3 am-2on2 rma-3on2)
    set(labels)
    if(name STREQUAL collectives)
        list(APPEND layouts direct-1 am-5on5 am-7on3)
    elseif(name STREQUAL threads)
        set(labels threads)
    endif()
    set(command LABELS device ${labels} COMMAND device_program ${name})
    add_job_tests(device.${name} LAYOUTS ${layouts} ENVIRONMENT ${stand_in} ${command})
    add_job_tests(device.${name}.no-ipc LAYOUTS direct-3 ENVIRONMENT ${no_ipc} ${command})
    add_job_tests(device.${name}.gpudirect LAYOUTS rma-2on2 mixed-3on2 ENVIRONMENT ${nic} ${command})
    add_gpu_tests(${name} LAYOUTS ${layouts} COMMAND device_program ${name})
endforeach()

set(command LABELS device COMMAND device_program copies_made)
# UCX gives pieces of the default size a rendezvous, but not always these short ones.
add_job_tests(device.copies_made LAYOUTS direct-2 am-2on2 ENVIRONMENT ${stand_in} UCX_RNDV_THRESH=128k ${command})
add_job_tests(device.copies_made.gpudirect LAYOUTS rma-2on2 ENVIRONMENT ${nic} ${command})
add_job_tests(device.read-back.gpudirect LAYOUTS rma-2on2 ENVIRONMENT ${nic} STAND_IN_NIC=late SHMEM_READ_BACK=on
    LABELS device COMMAND device_program single_values)
add_job_tests(device.diagnosed LAYOUTS auto-3on2 ENVIRONMENT ${stand_in} SHMEM_CHECK=1 SHMEM_LATE_DELIVERY=1
    LABELS device COMMAND device_program contiguous)
add_job_tests(device.pageable_memory LAYOUTS direct-2 ENVIRONMENT ${stand_in} LABELS device COMMAND device_program pageable_memory)
add_gpu_tests(pageable_memory LAYOUTS direct-2 COMMAND device_program pageable_memory)
# The target has no pinned packet that is large enough for these pieces.
add_job_tests(device.unequal_pieces LAYOUTS am-2on2 ENVIRONMENT ${stand_in} LABELS device COMMAND device_program unequal_pieces)

add_executable(device_judgements judgements.cpp)
target_link_libraries(device_judgements PRIVATE test_jobs isoshmem_core)
target_compile_definitions(device_judgements PRIVATE
    DEVICE_PROGRAM="$<TARGET_FILE:device_program>"
    PROGRAM_WITH_KERNELS="$<TARGET_FILE:device_program_with_kernels>"
    STAND_IN_DIRECTORY="${stand_in_directory}"
    STAND_IN_NIC="$<TARGET_FILE:stand_in_nic>"
    BROKEN_DRIVER_DIRECTORY="${broken_driver_directory}")
add_dependencies(device_judgements device_program device_program_with_kernels)
foreach(tag absence life info misuse)
    add_test(NAME device.${tag} COMMAND device_judgements [${tag}])
    set_tests_properties(device.${tag} PROPERTIES LABELS device TIMEOUT 600)
endforeach()

if(ISOSHMEM_EXAMPLES)
    add_job_tests(device.bench LAYOUTS direct-2 am-2on2 ENVIRONMENT ${stand_in} LABELS device MAY_PRINT COMMAND bench_device --quick)
endif()

if(ISOSHMEM_CUDA_FOUND)
    add_executable(device_declarations declarations.cpp)
    target_include_directories(device_declarations SYSTEM PRIVATE ${ISOSHMEM_CUDA_HEADERS})
    target_link_libraries(device_declarations PRIVATE isoshmem_core)
    add_test(NAME device.declarations COMMAND device_declarations)
    set_tests_properties(device.declarations PROPERTIES ENVIRONMENT "${stand_in}")

    isoshmem_add_cuda_program(device_kernel kernel.cu)
    add_gpu_tests(kernel LAYOUTS direct-2 COMMAND device_kernel)
    add_executable(device_static_runtime static_runtime_user.cpp)
    target_include_directories(device_static_runtime SYSTEM PRIVATE ${ISOSHMEM_CUDA_HEADERS})
    target_link_libraries(device_static_runtime PRIVATE shmem ${ISOSHMEM_CUDA_RUNTIME} rt ${CMAKE_DL_LIBS})
    add_gpu_tests(static_runtime LAYOUTS direct-2 am-2on2 COMMAND device_static_runtime)
    if(ISOSHMEM_EXAMPLES)
        add_gpu_tests(stencil MAY_PRINT LAYOUTS direct-1 direct-3 am-2on2 COMMAND gpu_stencil)
    endif()
else()
    add_test(NAME device.declarations COMMAND ${CMAKE_COMMAND} -E echo "Skipped: there is no working CUDA toolkit.")
endif()
set_tests_properties(device.declarations PROPERTIES LABELS device TIMEOUT 60 SKIP_REGULAR_EXPRESSION "Skipped: ")
