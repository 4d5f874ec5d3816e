#include "fabric/sockets/frames.hpp"

#include <algorithm>

namespace isoshmem::sockets {
namespace {

constexpr std::uint64_t in_place_bit = 1 << 7;

} // namespace

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): only `size` bytes are ever read
FrameHead::FrameHead(const fabric::Message& message) : size(sizeof(std::uint64_t) + message.header.size()) {
    const std::uint64_t word = message.data.size() << 8 | message.header.size() |
                               (message.in_place && message.data.size() > first_read ? in_place_bit : 0);
    std::memcpy(bytes.data(), &word, sizeof word);
    std::ranges::copy(message.header, bytes.data() + sizeof word);
}

std::span<std::byte> FrameReader::rest_of_payload() {
    if (current_->dest == nullptr) {
        current_->buffer = std::make_unique_for_overwrite<std::byte[]>(current_->size);
        current_->dest = current_->buffer.get();
    }
    return {current_->dest + current_->filled, current_->size - current_->filled};
}

std::array<std::span<std::byte>, 2> FrameReader::room(Scratch& scratch) {
    return {current_ != nullptr ? rest_of_payload() : std::span<std::byte>(),
            std::span(scratch).last(first_read)};
}

void FrameReader::fill(std::size_t count, fabric::Receiver& receiver, void* reply_to) {
    fabric::Payload& payload = *current_;
    payload.filled += count;
    if (payload.filled < payload.size) {
        return;
    }
    current_ = nullptr;
    if (!is_in_place_) {
        receiver.receive({head_, payload.size, payload.dest, nullptr, reply_to});
    }
    head_.clear();
    if (payload.done != nullptr) {
        payload.done->finish();
    }
    if (!payload.is_kept) {
        payloads_.erase(payload.self);
    }
}

bool FrameReader::received(std::size_t count, Scratch& scratch, fabric::Receiver& receiver, void* reply_to,
                           std::size_t longest) {
    if (current_ != nullptr) {
        const std::size_t part = std::min(count, current_->size - current_->filled);
        fill(part, receiver, reply_to);
        count -= part;
    }
    if (count == 0) {
        return true;
    }
    std::byte* const start = scratch.data() + FrameHead::capacity - head_.size();
    std::ranges::copy(head_, start);
    fabric::Bytes rest(start, head_.size() + count);
    for (std::uint64_t word = 0; rest.size() >= sizeof word;) {
        std::memcpy(&word, rest.data(), sizeof word);
        const std::size_t header_size = word % in_place_bit;
        const std::size_t size = word >> 8;
        is_in_place_ = (word & in_place_bit) != 0;
        if (header_size > fabric::Message::longest_header ||
            (is_in_place_ ? size <= first_read || size > max_segment_size : size > longest)) {
            return false;
        }
        if (rest.size() < sizeof word + header_size) {
            break;
        }
        const fabric::Bytes header = rest.subspan(sizeof word, header_size);
        rest = rest.subspan(sizeof word + header_size);
        if (size <= rest.size() && !is_in_place_) {
            receiver.receive({header, size, rest.data(), nullptr, reply_to});
            rest = rest.subspan(size);
            continue;
        }
        current_ = &payloads_.emplace_front(size);
        current_->owner = &payloads_;
        current_->self = payloads_.begin();
        head_.assign(header.begin(), header.end());
        if (is_in_place_) {
            current_->is_kept =
                receiver.receive({header, size, nullptr, current_, reply_to}) && current_->done == nullptr;
        }
        // A read is shorter than such a frame, or it would have been delivered whole.
        std::ranges::copy(rest, rest_of_payload().begin());
        current_->filled = rest.size();
        return true;
    }
    head_.assign(rest.begin(), rest.end());
    return true;
}

void FrameReader::deliver(fabric::Payload& payload, std::byte* dest, Completion& done) {
    std::copy_n(payload.dest, payload.filled, dest);
    if (payload.filled == payload.size) {
        payload.owner->erase(payload.self);
        return;
    }
    payload.buffer.reset();
    payload.dest = dest;
    payload.is_kept = false;
    (payload.done = &done)->expect();
}

} // namespace isoshmem::sockets
