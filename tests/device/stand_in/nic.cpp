// A libucp.so.0 in front of the real one, which makes that look like a UCX with CUDA and an RDMA NIC. UCX's
// emulation moves the data; this gives it the backing of each device pointer, as a NIC's DMA would find it.
//
//     STAND_IN_NIC=blind  the NIC takes no device memory
//     STAND_IN_NIC=small  it refuses the heap
//     STAND_IN_NIC=late   a put to device memory arrives only when a get of device memory pushes it
#include "device/stand_in/stand_in.hpp"
#include "heap/location.hpp"

#include <dlfcn.h>
#include <ucp/api/ucp.h>

#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace {

using namespace isoshmem::stand_in;

template <auto function>
auto real(const char* name) {
    static const auto next = reinterpret_cast<decltype(function)>(dlsym(RTLD_NEXT, name));
    return next;
}

bool nic_is(std::string_view kind) {
    const char* const setting = std::getenv("STAND_IN_NIC");
    return setting != nullptr && kind == setting;
}

// A key for device memory travels with this in front.
constexpr std::string_view mark = "for a GPU";

std::mutex mutex;
ucp_mem_h device_memory = nullptr;
std::string device_key;
std::span<std::byte> device_bytes;
std::map<ucp_rkey_h, std::size_t> shifts;

// A real UCX knows only of device memory that was registered with it, and has the CPU copy short data.
void* local_end(const void* buffer, std::size_t size) {
    void* const backing = stand_in_backing(buffer);
    const std::scoped_lock lock(mutex);
    demand(backing == buffer || (size > 256 && isoshmem::covers(device_bytes, backing, size)),
           "device memory on the local side is long and registered");
    return backing;
}

std::uint64_t shifted(std::uint64_t address, ucp_rkey_h key) {
    const std::scoped_lock lock(mutex);
    return address + shifts.at(key);
}

struct HeldPut {
    std::vector<std::byte> bytes;
    std::uint64_t address;
    ucp_rkey_h key;
};

std::map<ucp_ep_h, std::vector<HeldPut>> held_puts;
std::vector<std::vector<HeldPut>> pushed_puts; // UCX may still need their bytes

bool is_late(ucp_rkey_h key) {
    return nic_is("late") && shifted(0, key) != 0;
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): UCX's names differ between its versions
void ucp_get_version(unsigned* major, unsigned* minor, unsigned* release) {
    real<ucp_get_version>(__func__)(major, minor, release);
    *minor = std::max(*minor, 16U);
}

ucs_status_t ucp_context_query(ucp_context_h context, ucp_context_attr_t* attributes) {
    const ucs_status_t status = real<ucp_context_query>(__func__)(context, attributes);
    attributes->memory_types |= 1U << UCS_MEMORY_TYPE_CUDA;
    return status;
}

void ucp_context_print_info(ucp_context_h context, FILE* stream) {
    real<ucp_context_print_info>(__func__)(context, stream);
    std::fputs("#      resource 9  :  md 9  dev 9  flags -- rc_mlx5/mlx5_0:1\n", stream);
}

void ucp_mem_print_info(const char* wanted, ucp_context_h, FILE* stream) {
    demand(std::string_view(wanted).ends_with(",cuda"), "UCX is asked about device memory");
    std::fprintf(stream, "#  registered on: %scuda_cpy \n", nic_is("blind") ? "" : "mlx5_0 ");
}

ucs_status_t ucp_mem_map(ucp_context_h context, const ucp_mem_map_params_t* given, ucp_mem_h* handle) {
    ucp_mem_map_params_t parameters = *given;
    const bool on_device = (given->field_mask & UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE) != 0 &&
                           given->memory_type == UCS_MEMORY_TYPE_CUDA;
    demand(on_device || !stand_in_has_context(),
           "host memory is registered with no context, or UCX would pin it");
    if (on_device) {
        if (nic_is("small")) {
            return UCS_ERR_IO_ERROR;
        }
        parameters.address = stand_in_backing(given->address);
        parameters.memory_type = UCS_MEMORY_TYPE_HOST;
        demand(parameters.address != given->address, "what is registered as device memory is that");
    }
    const ucs_status_t status = real<ucp_mem_map>(__func__)(context, &parameters, handle);
    const std::scoped_lock lock(mutex);
    if (on_device || *handle == device_memory) {
        device_memory = on_device ? *handle : nullptr;
        device_bytes = {static_cast<std::byte*>(parameters.address), on_device ? parameters.length : 0};
    }
    return status;
}

ucs_status_t ucp_rkey_pack(ucp_context_h context, ucp_mem_h handle, void** key, std::size_t* size) {
    const ucs_status_t status = real<ucp_rkey_pack>(__func__)(context, handle, key, size);
    if (const std::scoped_lock lock(mutex); handle == device_memory) {
        device_key = std::string(mark).append(static_cast<char*>(*key), *size);
        ucp_rkey_buffer_release(*key);
        *key = device_key.data();
        *size = device_key.size();
    }
    return status;
}

void ucp_rkey_buffer_release(void* key) {
    if (key != device_key.data()) {
        real<ucp_rkey_buffer_release>(__func__)(key);
    }
}

ucs_status_t ucp_ep_rkey_unpack(ucp_ep_h endpoint, const void* packed, ucp_rkey_h* key) {
    const auto* const bytes = static_cast<const char*>(packed);
    const bool for_device = std::strncmp(bytes, mark.data(), mark.size()) == 0;
    const ucs_status_t status =
        real<ucp_ep_rkey_unpack>(__func__)(endpoint, bytes + (for_device ? mark.size() : 0), key);
    const std::scoped_lock lock(mutex);
    shifts[*key] = for_device ? backing_offset : 0;
    return status;
}

ucs_status_ptr_t ucp_put_nbx(ucp_ep_h endpoint, const void* buffer, std::size_t size, std::uint64_t address,
                             ucp_rkey_h key, const ucp_request_param_t* parameters) {
    if (is_late(key)) {
        const auto* const bytes = static_cast<const std::byte*>(local_end(buffer, size));
        HeldPut put{{bytes, bytes + size}, shifted(address, key), key};
        const std::scoped_lock lock(mutex);
        held_puts[endpoint].push_back(std::move(put));
        return nullptr;
    }
    return real<ucp_put_nbx>(__func__)(endpoint, local_end(buffer, size), size, shifted(address, key), key,
                                       parameters);
}

ucs_status_ptr_t ucp_get_nbx(ucp_ep_h endpoint, void* buffer, std::size_t size, std::uint64_t address,
                             ucp_rkey_h key, const ucp_request_param_t* parameters) {
    if (is_late(key)) {
        const std::scoped_lock lock(mutex);
        for (const HeldPut& put : pushed_puts.emplace_back(std::exchange(held_puts[endpoint], {}))) {
            const ucp_request_param_t plain{};
            ucs_status_ptr_t request = real<ucp_put_nbx>("ucp_put_nbx")(
                endpoint, put.bytes.data(), put.bytes.size(), put.address, put.key, &plain);
            UCS_PTR_IS_PTR(request) ? ucp_request_free(request) : void();
        }
    }
    return real<ucp_get_nbx>(__func__)(endpoint, local_end(buffer, size), size, shifted(address, key), key,
                                       parameters);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
