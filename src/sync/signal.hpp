// Signals, alone or behind a put.
#pragma once

#include "atomics/atomic.hpp"
#include "rma/on_device.hpp"

namespace isoshmem {

using am::Signal;

void send_signal(Context& context, const Signal& signal, int pe);

/// Whether a put takes its signal's route: not within a node, nor if the signal goes to a NIC and the put
/// cannot.
bool travel_together(const Context& context, Location dest, const Signal& signal, int pe);

/// The signal becomes visible only after the payload.
void put_with_signal(Context& context, Location dest, const void* source, std::size_t size,
                     const Signal& signal, int pe, Mode mode);

/// The same, as put_packet.
void put_packet_with_signal(Context& context, Location dest, PacketPool::Packet& packet, std::size_t size,
                            const Signal& signal, int pe);

/// The same, as device_put. It waits for any copy by this PE's GPU.
void device_put_with_signal(Context& context, const DeviceTransfer& transfer, const Signal& signal);

} // namespace isoshmem
