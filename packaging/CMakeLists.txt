# What is installed beside the tools. The layout is fixed and every file finds the prefix from its own place, so
# that an installation can be moved.

install(TARGETS shmem shmem_local shmem_pgas isoshmem_pgas EXPORT Isoshmem LIBRARY DESTINATION lib ARCHIVE DESTINATION lib)
install(TARGETS shmem_old_names shmem_races ARCHIVE DESTINATION lib)
install(FILES ${ISOSHMEM_LIB_DIR}/liboshmem.so ${ISOSHMEM_LIB_DIR}/libsma.so ${ISOSHMEM_LIB_DIR}/isoshmem-races.specs
    DESTINATION lib)
if(ISOSHMEM_FORTRAN)
    install(TARGETS shmem_fortran EXPORT Isoshmem LIBRARY DESTINATION lib)
endif()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ DESTINATION include)

# The manual keeps the layout of the source tree, so that its links hold.
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
    DESTINATION share/doc/isoshmem)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples DESTINATION share/doc/isoshmem
    PATTERN CMakeLists.txt EXCLUDE)
file(CREATE_LINK ../../../include ${CMAKE_CURRENT_BINARY_DIR}/include SYMBOLIC)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/include DESTINATION share/doc/isoshmem)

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
