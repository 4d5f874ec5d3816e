// How two ends of a new connection prove to each other that they belong to one job. Pure logic.
//
//     dialer     greeting, MAC           who calls whom, and a nonce
//     listener   nonce, MAC
//     dialer     MAC                     of all so far, so that a recorded greeting is of no use
//     listener   verdict
//
// Each MAC is keyed with the job's secret, and covers all that both ends have sent before it.
#pragma once

#include "fabric/fabric.hpp"

namespace isoshmem::sockets {

struct Greeting {
    std::array<char, 8> magic{'i', 's', 'o', 's', 'h', 'm', '0', '1'};
    std::int32_t from = 0;
    std::int32_t to = 0;
    std::uint64_t dialer_listens = 0; ///< 1 if the listener may send its own requests on this connection too
};

class Handshake {
public:
    enum class Status {
        reading, ///< send `output`, and then read into `room`
        proven,  ///< for the listener, which now owes a verdict
        accepted,
        crossed, ///< the other end is dialing this one too, and its connection is the one to keep
        refused
    };

    static Handshake of_dialer(const fabric::Secret& secret, const Greeting& greeting);
    static Handshake of_listener(const fabric::Secret& secret, int my_pe, int n_pes);

    /// What this end has to send. It is given once.
    fabric::Bytes take_output();

    /// For the next bytes from the other end. It never reaches past the handshake.
    std::span<std::byte> room();
    Status received(std::size_t count);

    void give_verdict(bool accepts);

    /// Whether the other end has shown a valid MAC.
    bool has_heard_the_job() const { return step_ >= 2; }

    const Greeting& greeting() const { return transcript_.greeting; }

private:
    using Mac = std::array<unsigned char, 32>;
    using Nonce = std::array<unsigned char, 16>;

    struct Transcript {
        Greeting greeting;
        Nonce dialers_nonce{};
        Mac first{};
        Nonce listeners_nonce{};
        Mac second{};
        Mac third{};
        std::uint64_t verdict = 0;
    };

    static constexpr std::array<std::size_t, 4> ends_of_steps{
        offsetof(Transcript, listeners_nonce), offsetof(Transcript, third), offsetof(Transcript, verdict),
        sizeof(Transcript)};

    Handshake(const fabric::Secret& secret, bool is_listener) : secret_(&secret), is_listener_(is_listener) {}

    std::span<std::byte> bytes() { return std::as_writable_bytes(std::span(&transcript_, 1)); }
    void finish_own_step();

    const fabric::Secret* secret_;
    Transcript transcript_;
    bool is_listener_;
    int my_pe_ = 0;
    int n_pes_ = 0;
    std::size_t step_ = 0;
    std::size_t size_ = 0; ///< of the transcript so far
    std::size_t unsent_ = 0;
};

} // namespace isoshmem::sockets
