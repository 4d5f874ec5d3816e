#include "fabric/sockets/handshake.hpp"

#include <sodium.h>

#include <utility>

namespace isoshmem::sockets {

static_assert(sizeof(fabric::Secret) == crypto_auth_KEYBYTES && crypto_auth_BYTES == 32);

Handshake Handshake::of_dialer(const fabric::Secret& secret, const Greeting& greeting) {
    Handshake handshake(secret, false);
    handshake.transcript_.greeting = greeting;
    randombytes_buf(handshake.transcript_.dialers_nonce.data(), sizeof(Nonce));
    handshake.finish_own_step();
    return handshake;
}

Handshake Handshake::of_listener(const fabric::Secret& secret, int my_pe, int n_pes) {
    Handshake handshake(secret, true);
    handshake.my_pe_ = my_pe;
    handshake.n_pes_ = n_pes;
    return handshake;
}

// Each step but the last ends with its MAC.
void Handshake::finish_own_step() {
    const std::size_t end = ends_of_steps.at(step_++);
    if (auto* const all = reinterpret_cast<unsigned char*>(&transcript_); end != sizeof transcript_) {
        crypto_auth(all + end - sizeof(Mac), all, end - sizeof(Mac), secret_->data());
    }
    unsent_ = end - std::exchange(size_, end);
}

fabric::Bytes Handshake::take_output() {
    return bytes().first(size_).last(std::exchange(unsent_, 0));
}

std::span<std::byte> Handshake::room() {
    return bytes().first(ends_of_steps.at(step_)).subspan(size_);
}

Handshake::Status Handshake::received(std::size_t count) {
    size_ += count;
    if (size_ < ends_of_steps.at(step_)) {
        return Status::reading;
    }
    if (size_ == sizeof transcript_) {
        return transcript_.verdict != 0 ? Status::accepted : Status::crossed;
    }
    const auto* const all = reinterpret_cast<const unsigned char*>(&transcript_);
    const Greeting& greeting = transcript_.greeting;
    if (crypto_auth_verify(all + size_ - sizeof(Mac), all, size_ - sizeof(Mac), secret_->data()) != 0 ||
        (is_listener_ && (greeting.magic != Greeting().magic || greeting.to != my_pe_ || greeting.from < 0 ||
                          greeting.from >= n_pes_))) {
        return Status::refused;
    }
    if (++step_ == 3) {
        return Status::proven;
    }
    if (is_listener_) {
        randombytes_buf(transcript_.listeners_nonce.data(), sizeof(Nonce));
    }
    finish_own_step();
    return Status::reading;
}

void Handshake::give_verdict(bool accepts) {
    transcript_.verdict = accepts ? 1 : 0;
    finish_own_step();
}

} // namespace isoshmem::sockets
