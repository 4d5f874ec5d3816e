if(ISOSHMEM_SANITIZE)
    set(WRAPPER_SANITIZE -fsanitize=${ISOSHMEM_SANITIZE})
endif()

function(isoshmem_add_wrapper WRAPPER_NAME WRAPPER_COMPILER WRAPPER_VARIABLE)
    configure_file(wrapper.sh.in ${ISOSHMEM_BIN_DIR}/${WRAPPER_NAME} @ONLY)
    install(PROGRAMS ${ISOSHMEM_BIN_DIR}/${WRAPPER_NAME} DESTINATION bin)
endfunction()

isoshmem_add_wrapper(oshcc "${CMAKE_C_COMPILER}" SHMEM_CC)
isoshmem_add_wrapper(oshc++ "${CMAKE_CXX_COMPILER}" SHMEM_CXX)
