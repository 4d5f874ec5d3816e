foreach(example hello gups heat_stencil bucket_sort conjugate_gradient)
    add_executable(${example} ${example}.c)
    target_link_libraries(${example} PRIVATE shmem)
endforeach()
target_link_libraries(heat_stencil PRIVATE m)
target_link_libraries(conjugate_gradient PRIVATE m)

add_executable(vector_halos vector_halos.cpp)
target_link_libraries(vector_halos PRIVATE shmem)

foreach(example word_count kmer_count bfs components inverted_index matrix_product tree_search)
    add_executable(${example} ${example}.cpp)
    target_link_libraries(${example} PRIVATE isoshmem_pgas)
endforeach()

if(ISOSHMEM_CUDA_FOUND)
    isoshmem_add_cuda_program(gpu_stencil gpu_stencil.cu)
endif()

if(ISOSHMEM_FORTRAN)
    isoshmem_add_fortran_program(pi pi.f90)
endif()
