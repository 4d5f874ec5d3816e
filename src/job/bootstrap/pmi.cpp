#include "job/bootstrap/pmi.hpp"

#include "job/launch_environment.hpp"
#include "job/process_mapping.hpp"

#include <fmt/ranges.h>

#include <charconv>

namespace isoshmem {
namespace {

// A value is stored in hexadecimal, in numbered pieces. Each piece but the last ends with this.
constexpr char more_follows = '+';

std::string key_of_piece(const std::string& key, int pe, std::size_t piece) {
    return fmt::format("isoshmem.{}.{}.{}", key, pe, piece);
}

} // namespace

PmiBootstrap::PmiBootstrap() {
    // There is one connection for the process, and an MPI library closes it in MPI_Finalize.
    has_barrier_after_init = false;
}

void PmiBootstrap::note_mapping(const std::string& mapping) {
    size_on_host = ranks_on_host(mapping, rank, size);
    if (!size_on_host) {
        size_on_host = number_in("MPI_LOCALNRANKS"); // Hydra's
    }
}

void PmiBootstrap::publish(const std::string& key, std::span<const std::byte> value) {
    for (std::size_t piece = 0; !value.empty(); ++piece) {
        const std::size_t bytes = std::min(value.size(), (longest_value - 1) / 2);
        const std::span part(reinterpret_cast<const unsigned char*>(value.data()), bytes);
        std::string text = fmt::format("{:02x}", fmt::join(part, ""));
        value = value.subspan(bytes);
        put(key_of_piece(key, rank, piece), value.empty() ? text : text + more_follows);
    }
}

void PmiBootstrap::barrier(bool, const std::function<void()>& meanwhile) {
    block_in([this] { fence(); }, meanwhile);
}

std::vector<std::byte> PmiBootstrap::look_up(const std::string& key, int pe) {
    std::vector<std::byte> value;
    for (std::size_t piece = 0;; ++piece) {
        const std::string text = get(key_of_piece(key, pe, piece));
        for (std::size_t at = 0; at + 1 < text.size(); at += 2) {
            unsigned char byte = 0;
            std::from_chars(&text[at], &text[at + 2], byte, 16);
            value.push_back(std::byte{byte});
        }
        if (!text.ends_with(more_follows)) {
            return value;
        }
    }
}

} // namespace isoshmem
