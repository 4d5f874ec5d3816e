# What is installed beside the tools. The layout is fixed and every file finds the prefix from its own place, so
# that an installation can be moved.

install(TARGETS shmem shmem_local isoshmem_pgas EXPORT Isoshmem LIBRARY DESTINATION lib)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ DESTINATION include)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/isoshmem)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/isoshmem)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(IsoshmemConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT Isoshmem NAMESPACE Isoshmem:: FILE IsoshmemTargets.cmake DESTINATION lib/cmake/Isoshmem)
install(FILES IsoshmemConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/IsoshmemConfigVersion.cmake
    DESTINATION lib/cmake/Isoshmem)

configure_file(isoshmem.pc.in isoshmem.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/isoshmem.pc DESTINATION lib/pkgconfig)

install(FILES modulefile DESTINATION share/modulefiles/isoshmem RENAME ${PROJECT_VERSION})

if(PROJECT_IS_TOP_LEVEL)
    include(Packages.cmake)
endif()
