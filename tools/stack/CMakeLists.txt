# libshmem.so runs it, and looks for it in its own folder.
add_executable(isoshmem-stack main.cpp)
target_link_libraries(isoshmem-stack PRIVATE isoshmem_core)
set_target_properties(isoshmem-stack PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${ISOSHMEM_LIB_DIR})
add_dependencies(shmem isoshmem-stack)
if(ISOSHMEM_INSTALL)
    install(TARGETS isoshmem-stack RUNTIME DESTINATION lib)
endif()
