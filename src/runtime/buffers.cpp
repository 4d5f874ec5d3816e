#include "runtime/buffers.hpp"

#include "device/pointers.hpp"
#include "heap/address_space.hpp"

#include <shmem/extensions/errors.h>

namespace isoshmem {

int Buffers::admit(std::span<std::byte> bytes, bool wanted, Registry::Registration& registration) const {
    if (!bytes.empty() && device::is_device_pointer(bytes.data())) {
        return SHMEMX_ERR_DEVICE;
    }
    if (const Backing backing = backing_of(bytes); backing != Backing::writable) {
        return backing == Backing::read_only ? SHMEMX_ERR_READ_ONLY : SHMEMX_ERR_UNMAPPED;
    }
    try {
        if (wanted && job_.registry() != nullptr) {
            registration = job_.registry()->add(bytes);
        }
    } catch (const Error& error) {
        report(error.what()); // the code alone would not name the limit
        return SHMEMX_ERR_REGISTRATION;
    }
    return 0;
}

void Buffers::retire(Registry::Registration registration) const {
    if (const Registry::Registration ending = std::move(registration); !ending.bytes.empty()) {
        job_.registry()->withdraw(ending);
        complete_all_transfers();
    }
}

void Buffers::complete_all_transfers() const {
    job_.routes->flush_all().await(job_.transport->progress);
}

int Buffers::add(std::span<std::byte> bytes) {
    Registry::Registration registration;
    const int result = admit(bytes, !job_.segments().overlaps_fixed_segment(bytes), registration);
    if (result == 0) {
        const std::scoped_lock lock(mutex_);
        added_.emplace(bytes.data(), std::move(registration));
    }
    return result;
}

void Buffers::remove(const void* base) {
    std::unique_lock lock(mutex_);
    auto entry = added_.extract(base);
    lock.unlock();
    if (entry.empty()) {
        fail("base {} is not registered. Pass what shmemx_register was given, once for each call.", base);
    }
    if (entry.mapped().bytes.empty()) {
        complete_all_transfers(); // as retire would, so that the buffer is free on every route
    }
    retire(std::move(entry.mapped()));
}

} // namespace isoshmem
