// UCX's functions, loaded on first use, and owners for its handles.
//
// Linking UCX would cost every job on one node its load time, its memory hooks and its signal handlers.
#pragma once

#include "base/shared_library.hpp"
#include "fabric/ucx/errors.hpp"

#include <ucp/api/ucp.h>
#include <ucs/datastruct/string_buffer.h>
#include <ucs/vfs/base/vfs_obj.h>

#include <array>
#include <cstdio>
#include <functional>
#include <memory>
#include <string>

namespace isoshmem {

class Ucx : SharedLibrary {
    static void* load();
    Symbol find(const char* name) const { return find_interposable(name); }

public:
    Ucx() : SharedLibrary(load(), "UCX 1.13 or later") {}

    decltype(&ucs_status_string) status_string = find("ucs_status_string");
    decltype(&ucs_string_buffer_init) string_init = find("ucs_string_buffer_init");
    decltype(&ucs_string_buffer_cstr) string_text = find("ucs_string_buffer_cstr");
    decltype(&ucs_string_buffer_cleanup) string_cleanup = find("ucs_string_buffer_cleanup");
    decltype(&ucs_vfs_path_list_dir) vfs_list = find("ucs_vfs_path_list_dir");
    decltype(&ucs_vfs_path_read_file) vfs_read = find("ucs_vfs_path_read_file");
    decltype(&ucp_get_version_string) version = find("ucp_get_version_string");
    decltype(&ucp_get_version) version_numbers = find("ucp_get_version");
    decltype(&ucp_config_read) config_read = find("ucp_config_read");
    decltype(&ucp_config_modify) config_modify = find("ucp_config_modify");
    decltype(&ucp_config_release) config_release = find("ucp_config_release");
    decltype(&ucp_init_version) init_version = find("ucp_init_version");
    decltype(&ucp_cleanup) cleanup = find("ucp_cleanup");
    decltype(&ucp_context_print_info) context_print_info = find("ucp_context_print_info");
    decltype(&ucp_context_query) context_query = find("ucp_context_query");
    decltype(&ucp_mem_print_info) mem_print_info = find("ucp_mem_print_info");
    decltype(&ucp_mem_map) mem_map = find("ucp_mem_map");
    decltype(&ucp_mem_unmap) mem_unmap = find("ucp_mem_unmap");
    decltype(&ucp_mem_advise) mem_advise = find("ucp_mem_advise");
    decltype(&ucp_rkey_pack) rkey_pack = find("ucp_rkey_pack");
    decltype(&ucp_rkey_buffer_release) rkey_buffer_release = find("ucp_rkey_buffer_release");
    decltype(&ucp_ep_rkey_unpack) rkey_unpack = find("ucp_ep_rkey_unpack");
    decltype(&ucp_rkey_destroy) rkey_destroy = find("ucp_rkey_destroy");
    decltype(&ucp_worker_create) worker_create = find("ucp_worker_create");
    decltype(&ucp_worker_destroy) worker_destroy = find("ucp_worker_destroy");
    decltype(&ucp_worker_print_info) worker_print_info = find("ucp_worker_print_info");
    decltype(&ucp_worker_get_address) worker_get_address = find("ucp_worker_get_address");
    decltype(&ucp_worker_release_address) worker_release_address = find("ucp_worker_release_address");
    decltype(&ucp_worker_set_am_recv_handler) worker_set_am_handler = find("ucp_worker_set_am_recv_handler");
    decltype(&ucp_worker_progress) worker_progress = find("ucp_worker_progress");
    decltype(&ucp_worker_fence) worker_fence = find("ucp_worker_fence");
    decltype(&ucp_worker_get_efd) worker_get_efd = find("ucp_worker_get_efd");
    decltype(&ucp_worker_arm) worker_arm = find("ucp_worker_arm");
    decltype(&ucp_ep_create) ep_create = find("ucp_ep_create");
    decltype(&ucp_ep_close_nbx) ep_close = find("ucp_ep_close_nbx");
    decltype(&ucp_ep_flush_nbx) ep_flush = find("ucp_ep_flush_nbx");
    decltype(&ucp_ep_query) ep_query = find("ucp_ep_query");
    decltype(&ucp_ep_print_info) ep_print_info = find("ucp_ep_print_info");
    decltype(&ucp_put_nbx) put = find("ucp_put_nbx");
    decltype(&ucp_get_nbx) get = find("ucp_get_nbx");
    decltype(&ucp_atomic_op_nbx) atomic_op = find("ucp_atomic_op_nbx");
    decltype(&ucp_am_send_nbx) am_send = find("ucp_am_send_nbx");
    decltype(&ucp_am_recv_data_nbx) am_recv_data = find("ucp_am_recv_data_nbx");
    decltype(&ucp_request_free) request_free = find("ucp_request_free");
};

inline const Ucx& ucx() {
    static const Ucx functions;
    return functions;
}

/// What one of UCX's print_info functions writes.
std::string printed_by(const std::function<void(FILE*)>& print);

template <auto destroy>
struct UcxDeleter {
    void operator()(auto* handle) const { (ucx().*destroy)(handle); }
};

using RemoteKey = std::unique_ptr<ucp_rkey, UcxDeleter<&Ucx::rkey_destroy>>;

/// No exception may pass through UCX, so one from a callback ends the job here.
auto within_callback(const auto& body) noexcept {
    try {
        return body();
    } catch (const std::exception& error) {
        abort_job(error);
    }
}

/// Of the library that is loaded: major and minor.
inline std::array<unsigned, 2> ucx_version() {
    std::array<unsigned, 2> version{};
    unsigned release = 0;
    ucx().version_numbers(version.data(), &version[1], &release);
    return version;
}

} // namespace isoshmem
