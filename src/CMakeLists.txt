# The folders are listed from the bottom up. Each includes only from those before it.

add_library(isoshmem_base STATIC
    base/backoff.cpp
    base/bytes.cpp
    base/call.cpp
    base/copy.cpp
    base/error.cpp
    base/pe_groups.cpp
    base/settings.cpp
    base/thread.cpp)
target_include_directories(isoshmem_base PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(isoshmem_base PUBLIC ISOSHMEM_VERSION="${PROJECT_VERSION}")
target_link_libraries(isoshmem_base PUBLIC fmt::fmt Threads::Threads)

# A library of its own, so that unit tests can reach what libshmem.so hides.
add_library(isoshmem_core STATIC
    job/headroom.cpp
    job/launch_environment.cpp
    job/launcher.cpp
    job/layout.cpp
    job/machine.cpp
    job/memory_checkers.cpp
    job/pci.cpp
    job/topology.cpp
    device/cuda.cpp
    device/gpu.cpp
    device/pointers.cpp
    device/policy.cpp
    device/stream.cpp
    heap/address_space.cpp
    heap/allocator.cpp
    heap/cross_memory.cpp
    heap/executable.cpp
    heap/heap_pages.cpp
    heap/mapping.cpp
    heap/memory_file.cpp
    heap/node_memory.cpp
    heap/placement.cpp
    heap/segments.cpp
    heap/static_data.cpp
    heap/window_table.cpp
    transport/agent.cpp
    transport/am_protocol.cpp
    transport/am_sender.cpp
    transport/am_server.cpp
    transport/channel.cpp
    transport/device_dock.cpp
    transport/fabric.cpp
    transport/link.cpp
    transport/mailbox.cpp
    transport/messages.cpp
    transport/network.cpp
    transport/outbox.cpp
    transport/packet_pool.cpp
    transport/registry.cpp
    transport/rma_sender.cpp
    transport/routes.cpp
    transport/ucx.cpp
    transport/ucx_errors.cpp
    transport/watchdog.cpp
    context/context.cpp
    context/device_copies.cpp
    context/mail_sender.cpp
    context/waiting.cpp
    rma/on_device.cpp
    rma/transfer.cpp
    rma/within_node.cpp
    atomics/atomic.cpp
    sync/lock.cpp
    sync/signal.cpp
    collectives/active_sets.cpp
    collectives/allgather.cpp
    collectives/alltoall.cpp
    collectives/board.cpp
    collectives/broadcast.cpp
    collectives/collect.cpp
    collectives/group.cpp
    collectives/leaders.cpp
    collectives/reduce.cpp
    collectives/scan.cpp
    collectives/schedule.cpp
    collectives/sync.cpp
    collectives/team.cpp
    diagnostics/agreement.cpp
    diagnostics/block_book.cpp
    diagnostics/call_site.cpp
    diagnostics/context_watch.cpp
    diagnostics/deadlock.cpp
    diagnostics/debug_info.cpp
    diagnostics/diagnostics.cpp
    diagnostics/late_delivery.cpp
    diagnostics/late_queue.cpp
    diagnostics/pacing.cpp
    diagnostics/pending_sources.cpp
    diagnostics/profile_data.cpp
    diagnostics/profile_directory.cpp
    diagnostics/profile_hatch.cpp
    diagnostics/profile_json.cpp
    diagnostics/profile_log.cpp
    diagnostics/profile_page.cpp
    diagnostics/profile_recorder.cpp
    diagnostics/profile_summary.cpp
    diagnostics/profile_trace.cpp
    diagnostics/profiler.cpp)
include(diagnostics/profile_page.cmake)
target_link_libraries(isoshmem_core PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(isoshmem_core SYSTEM PUBLIC ${UCX_INCLUDE_DIRS} PRIVATE ${LIBDW_INCLUDE_DIRS})
target_compile_definitions(isoshmem_core PRIVATE ISOSHMEM_UCX_LIBRARY_DIR="${UCX_LIBDIR}")
target_link_libraries(isoshmem_core PUBLIC isoshmem_base PRIVATE PkgConfig::PMIX PkgConfig::HWLOC ${CMAKE_DL_LIBS})
# Without contraction, reductions give the same bits whichever instructions a CPU has.
target_compile_options(isoshmem_core PUBLIC -fopenmp-simd -ffp-contract=off)
# Clang warns about the types that have no vector instructions, such as long double.
target_compile_options(isoshmem_core PUBLIC $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)

add_library(shmem SHARED
    runtime/buffers.cpp
    runtime/departure.cpp
    runtime/device_heap.cpp
    runtime/device_paths.cpp
    runtime/inline_table.cpp
    runtime/interposition.cpp
    runtime/job.cpp
    runtime/life_cycle.cpp
    runtime/local_area.cpp
    runtime/runtime.cpp
    runtime/summary.cpp
    runtime/symmetric_heap.cpp
    runtime/windows.cpp
    api/addresses.cpp
    api/atomics.cpp
    api/collectives.cpp
    api/contexts.cpp
    api/intercept.cpp
    api/memory.cpp
    api/packets.cpp
    api/rma.cpp
    api/setup.cpp
    api/signals.cpp
    api/sync.cpp
    api/teams.cpp
    api/windows.cpp)
target_include_directories(shmem PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(shmem PRIVATE isoshmem_core INTERFACE Threads::Threads)

# jemalloc is a dependency of this library only, never of the program, so it comes after the C and C++ libraries
# in the search for malloc and operator new. libshmem.so must be loaded with it, though no symbol says so.
add_library(shmem_local SHARED local/arenas.cpp local/exports.cpp local/ranges.cpp)
target_link_libraries(shmem_local PUBLIC shmem PRIVATE isoshmem_core stdc++ PkgConfig::JEMALLOC)
target_link_options(shmem_local PRIVATE LINKER:--no-as-needed)
set_target_properties(shmem_local PROPERTIES OUTPUT_NAME shmem-local)

# Exit and fork handlers point into the libraries, so dlclose must not unload them.
function(isoshmem_export target map)
    target_link_options(${target} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${map} LINKER:-z,nodelete)
    set_target_properties(${target} PROPERTIES
        SOVERSION 1
        LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${map}
        LIBRARY_OUTPUT_DIRECTORY ${ISOSHMEM_LIB_DIR})
endfunction()

isoshmem_export(shmem exports.map)
isoshmem_export(shmem_local local/exports.map)

set_target_properties(isoshmem_base isoshmem_core shmem shmem_local PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)

# What the C++ containers need.
add_library(isoshmem_pgas INTERFACE)
target_link_libraries(isoshmem_pgas INTERFACE shmem_local)
target_compile_features(isoshmem_pgas INTERFACE cxx_std_20)
set_target_properties(isoshmem_pgas PROPERTIES EXPORT_NAME pgas)

# A sanitizer's runtime must be in the program.
target_compile_options(shmem INTERFACE ${ISOSHMEM_SANITIZE_FLAG})
target_link_options(shmem INTERFACE ${ISOSHMEM_SANITIZE_FLAG})
