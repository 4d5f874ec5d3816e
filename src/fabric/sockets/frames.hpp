// Messages as a stream of bytes. Pure logic.
//
// A frame is one word, the message's header, and its data. From the low end, the word has the size of the
// header (7 bits), whether the data is to be received in place (1), and the size of the data (56).
#pragma once

#include "fabric/fabric.hpp"

#include <list>

namespace isoshmem {

/// The data of a frame, on its way from the socket. Until its receiver names a place, it goes to a buffer of
/// its own, so that it holds up nothing behind it.
struct fabric::Payload {
    std::size_t size;
    std::size_t filled = 0;
    std::byte* dest = nullptr;
    std::unique_ptr<std::byte[]> buffer{};
    Completion* done = nullptr;
    bool is_kept = false; ///< its receiver has yet to ask for it
    std::list<Payload>* owner = nullptr;
    std::list<Payload>::iterator self{};
};

namespace sockets {

/// A read at the start of a frame takes no more, since it cannot know where the data belongs. A message that
/// is no longer than this is copied from there.
constexpr std::size_t first_read = 2 * kib;

/// The word and the header.
struct FrameHead {
    explicit FrameHead(const fabric::Message& message);

    static constexpr std::size_t capacity = sizeof(std::uint64_t) + fabric::Message::longest_header;

    std::size_t size;
    std::array<std::byte, capacity> bytes;
};

class FrameReader {
public:
    using Scratch = std::array<std::byte, FrameHead::capacity + first_read>;

    /// Where the next bytes go: the rest of a frame's data, and then the scratch buffer, which any number of
    /// readers may share.
    std::array<std::span<std::byte>, 2> room(Scratch& scratch);

    /// Gives the receiver the messages that these bytes complete. False if a frame is malformed, or has data
    /// of more than `longest` bytes that is not in place.
    bool received(std::size_t count, Scratch& scratch, fabric::Receiver& receiver, void* reply_to,
                  std::size_t longest = max_packet_size);

    /// As fabric::Worker::receive.
    static void deliver(fabric::Payload& payload, std::byte* dest, Completion& done);

private:
    std::span<std::byte> rest_of_payload();
    void fill(std::size_t count, fabric::Receiver& receiver, void* reply_to);

    std::vector<std::byte>
        head_; ///< a part of the next frame's, or the header of the current payload's message
    bool is_in_place_ = false;
    fabric::Payload* current_ = nullptr;
    std::list<fabric::Payload> payloads_;
};

} // namespace sockets
} // namespace isoshmem
