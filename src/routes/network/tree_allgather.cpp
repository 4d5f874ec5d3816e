#include "routes/network/tree_allgather.hpp"

#include <bit>

namespace isoshmem {
namespace {

/// What the subtree of `root`, with at most `size` PEs, sends up the tree.
using Subtree = std::function<std::span<std::byte>(std::size_t root, std::size_t size)>;

void up_and_down(TagMatcher& tagged, int my_pe, std::size_t n_pes, const Subtree& subtree,
                 const std::function<void(int awaited_pe)>& poll) {
    constexpr std::uint64_t topic = mix_hash(0, "start-up");
    const auto me = static_cast<std::size_t>(my_pe);
    TaggedMessage message;
    const auto await = [&](std::size_t peer) {
        while (!message.done()) {
            poll(static_cast<int>(peer));
        }
        if (const std::optional<int> pe = message.wrong_size_from()) {
            fail("PE {} runs another version of Isoshmem. Install the same one on every node.", *pe);
        }
    };
    const auto send = [&](std::size_t pe, std::span<const std::byte> bytes) {
        tagged.send(message, topic, static_cast<int>(pe), bytes);
        await(pe);
    };
    const auto receive = [&](std::size_t pe, std::span<std::byte> bytes) {
        tagged.receive(message, topic, static_cast<int>(pe), bytes);
        await(pe);
    };

    const std::size_t size = me != 0 ? me & (0 - me) : std::bit_ceil(n_pes);
    for (std::size_t step = 1; step < size && me + step < n_pes; step *= 2) {
        receive(me + step, subtree(me + step, step));
    }
    if (me != 0) {
        send(me - size, subtree(me, size));
        receive(me - size, subtree(0, n_pes));
    }
    for (std::size_t step = size / 2; step != 0; step /= 2) {
        if (me + step < n_pes) {
            send(me + step, subtree(0, n_pes));
        }
    }
}

} // namespace

void tree_allgather(TagMatcher& tagged, int my_pe, std::span<std::byte> values, std::size_t value_size,
                    const std::function<void(int awaited_pe)>& poll) {
    const std::size_t n_pes = values.size() / value_size;
    const auto subtree = [&](std::size_t root, std::size_t size) {
        return values.subspan(root * value_size, std::min(size, n_pes - root) * value_size);
    };
    up_and_down(tagged, my_pe, n_pes, subtree, poll);
}

void tree_barrier(TagMatcher& tagged, int my_pe, int n_pes, const std::function<void()>& progress) {
    std::byte token{};
    up_and_down(
        tagged, my_pe, static_cast<std::size_t>(n_pes),
        [&](std::size_t, std::size_t) { return std::span(&token, 1); }, [&](int) { progress(); });
}

} // namespace isoshmem
