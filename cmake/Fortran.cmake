# Fortran programs, for the examples and the tests. oshfort compiles them, as it does for a user.
function(isoshmem_add_fortran_program name source)
    add_custom_command(OUTPUT ${name}.program VERBATIM
        DEPENDS ${source} shmem_fortran shmem_local shmem_pgas shmem_old_names ${PROJECT_SOURCE_DIR}/include/shmem.fh
        COMMAND ${ISOSHMEM_BIN_DIR}/oshfort -O2 -g -w ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${name}.program)
    add_custom_target(build_${name} ALL DEPENDS ${name}.program)
    add_executable(${name} IMPORTED GLOBAL)
    set_target_properties(${name} PROPERTIES IMPORTED_LOCATION ${CMAKE_CURRENT_BINARY_DIR}/${name}.program)
endfunction()
