# An ordinary OpenSHMEM program: it uses only the public interface.
add_executable(oshverify checks.cpp main.cpp measurements.cpp report.cpp)
target_include_directories(oshverify PRIVATE ${PROJECT_SOURCE_DIR}/tools)
target_compile_definitions(oshverify PRIVATE ISOSHMEM_VERSION="${PROJECT_VERSION}")
target_link_libraries(oshverify PRIVATE shmem fmt::fmt nlohmann_json::nlohmann_json)
isoshmem_add_tool(oshverify)
