// The detour that operations take in a job with diagnostics or with device memory.
#include "api/define.hpp"

namespace isoshmem::api {
namespace {

// Symmetric memory needs no call of the driver.
bool is_on_device(const Segments& segments, const std::byte* address) {
    return device::is_recognising() &&
           (covers(segments.device_heap(), address) ||
            (!segments.overlaps_fixed_segment({address, 1}) && device::is_device_pointer(address)));
}

} // namespace

bool intercept(Context& context, Operation operation, Buffer buffer) {
    operation.local_on_device = operation.kind != Operation::Kind::atomic && buffer == Buffer::programs &&
                                is_on_device(context.segments(), operation.local.start);
    if (ContextWatch* const watch = ContextWatch::of(context);
        watch != nullptr && watch->intercept(operation)) {
        return true;
    }
    if (!operation.touches_device()) {
        return false;
    }
    const DeviceTransfer transfer{operation.remote, operation.local, operation.local_on_device,
                                  operation.blocks, operation.pe,    operation.mode};
    if (operation.signal) {
        device_put_with_signal(context, transfer, *operation.signal);
    } else if (operation.kind == Operation::Kind::put) {
        device_put(context, transfer);
    } else {
        device_get(context, transfer);
    }
    return true;
}

} // namespace isoshmem::api
