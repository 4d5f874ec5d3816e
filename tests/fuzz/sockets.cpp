// What a stranger can send to a port, and what a PE can send after its handshake. The first byte sets the
// lengths of the reads.
#include "fabric/sockets/frames.hpp"
#include "fabric/sockets/handshake.hpp"
#include "fuzz/require.hpp"

#include <sodium.h>
#include <utility>

#include <algorithm>
#include <deque>
#include <random>

using namespace isoshmem;
using namespace isoshmem::sockets;
using test::require;

namespace {

using Buffer = std::vector<std::byte>;
using Messages = std::deque<std::pair<Buffer, Buffer>>;

constexpr std::size_t longest = 8 * kib;

// A real dialer starts the handshake, and the input takes over after `honest_steps` of its steps.
void try_handshake(fabric::Bytes input, int honest_steps, bool as_listener) {
    static const fabric::Secret secret{7};
    Handshake dialer = Handshake::of_dialer(secret, {.from = 0, .to = 1});
    Handshake listener = Handshake::of_listener(secret, 1, 2);
    for (int step = 0; step < honest_steps; ++step) {
        const fabric::Bytes bytes = dialer.take_output();
        std::ranges::copy(bytes, listener.room().begin());
        require(listener.received(bytes.size()) == Handshake::Status::reading, "a true greeting is answered");
    }
    Handshake& end = as_listener ? listener : dialer;
    auto status = Handshake::Status::reading;
    while (!input.empty() && status == Handshake::Status::reading) {
        const std::size_t count = std::min({input.size(), end.room().size(), std::size_t{13}});
        std::ranges::copy(input.first(count), end.room().begin());
        input = input.subspan(count);
        status = end.received(count);
    }
    require(status == Handshake::Status::reading || status == Handshake::Status::refused,
            "nothing gets in without the secret");
}

// Reads the stream in one piece. It ends before a frame that is malformed or has not begun to arrive.
Messages model_of(fabric::Bytes stream, std::size_t& usable) {
    Messages messages;
    usable = 0;
    for (std::uint64_t word = 0; stream.size() - usable >= sizeof word;) {
        std::memcpy(&word, &stream[usable], sizeof word);
        const std::size_t header = word & 0x7f;
        const std::size_t size = word >> 8;
        const bool in_place = (word & 0x80) != 0;
        if (header > fabric::Message::longest_header || (in_place ? size <= first_read : size > longest) ||
            stream.size() - usable - sizeof word < header + size) {
            // A true PE may announce any length in place, and the fuzzer has no memory for that.
            usable = in_place && size > longest && size <= max_segment_size ? usable : stream.size();
            break;
        }
        const fabric::Bytes frame = stream.subspan(usable + sizeof word, header + size);
        messages.emplace_back(Buffer(frame.begin(), frame.begin() + long(header)),
                              Buffer(frame.begin() + long(header), frame.end()));
        usable += sizeof word + frame.size();
    }
    return messages;
}

/// Asks for each payload at once, or some reads later.
struct Keeper final : fabric::Receiver {
    bool receive(const fabric::Arrival& arrival) override {
        Buffer& data =
            messages.emplace_back(Buffer(arrival.header.begin(), arrival.header.end()), Buffer(arrival.size))
                .second;
        if (arrival.payload == nullptr) {
            std::copy_n(arrival.data, arrival.size, data.data());
        } else if (messages.size() % 2 == 0) {
            FrameReader::deliver(*arrival.payload, data.data(), done);
        } else {
            kept.emplace_back(arrival.payload, data.data());
        }
        return true;
    }

    void ask_for_kept() {
        for (const auto& [payload, dest] : std::exchange(kept, {})) {
            FrameReader::deliver(*payload, dest, done);
        }
    }

    Messages messages;
    std::vector<std::pair<fabric::Payload*, std::byte*>> kept;
    Completion done;
};

void try_frames(fabric::Bytes stream, unsigned seed) {
    std::size_t usable = 0;
    const Messages expected = model_of(stream, usable);
    stream = stream.first(usable);
    std::minstd_rand random(seed);
    FrameReader::Scratch scratch{};
    FrameReader reader;
    Keeper keeper;
    for (bool is_sound = true; is_sound && !stream.empty();) {
        std::size_t count = 0;
        const std::size_t wanted = 1 + random() % (seed % 2 == 0 ? 16 : 5000);
        for (const std::span<std::byte> room : reader.room(scratch)) {
            const std::size_t part = std::min({room.size(), stream.size(), wanted - count});
            std::ranges::copy(stream.first(part), room.begin());
            stream = stream.subspan(part);
            count += part;
        }
        is_sound = reader.received(count, scratch, keeper, nullptr, longest);
        random() % 4 == 0 ? keeper.ask_for_kept() : void();
    }
    keeper.ask_for_kept();
    if (!keeper.done.done()) {
        keeper.messages.pop_back(); // its payload is cut short
    }
    require(keeper.messages == expected, "the messages are the model's, however the stream is cut");
}

} // namespace

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);

// Blind changes rarely make a frame that is whole, so one mutation in four puts one in front.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t capacity,
                                               unsigned seed) {
    std::minstd_rand random(seed);
    const Buffer bytes(random() % 2 == 0 ? random() % 40 : random() % 5000);
    const Buffer header(random() % (fabric::Message::longest_header + 1));
    const FrameHead head({header, bytes, nullptr, random() % 2 == 0});
    const std::size_t added = head.size + bytes.size();
    if (random() % 4 != 0 || size == 0 || size + added > capacity) {
        return LLVMFuzzerMutate(data, size, capacity);
    }
    std::memmove(data + 1 + added, data + 1, size - 1);
    std::generate_n(data + 1, added, std::ref(random));
    std::memcpy(data + 1, head.bytes.data(), sizeof(std::uint64_t));
    return size + added;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    if (size != 0 && sodium_init() >= 0) {
        const fabric::Bytes input = std::as_bytes(std::span(data, size)).subspan(1);
        try_handshake(input, data[0] % 2, data[0] % 4 < 2);
        try_frames(input, data[0]);
    }
    return 0;
}
