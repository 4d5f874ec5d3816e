configure_file(valgrind.supp ${PROJECT_BINARY_DIR}/share/isoshmem/valgrind.supp COPYONLY)
if(ISOSHMEM_INSTALL)
    install(FILES valgrind.supp DESTINATION share/isoshmem)
endif()
