// The untyped core of an aggregator: when to send, when to handle and when to wait.
#pragma once

#include "../../messages/aggregator_options.hpp"
#include "links.hpp"

#include <array>

namespace shmem::detail {

/// The items of a buffer. Making a std::span takes long to compile.
struct byte_range {
    const std::byte* first;
    const std::byte* end;
};

/// Traffic is kept in four lanes: what the program pushed, on its way to a relay and then to its PE, and the
/// same for what handlers pushed. Handling a buffer feeds only later lanes, so a PE takes from a lane only
/// while later ones have no backlog. That bounds memory, and cannot deadlock, since it always takes from the
/// last lane. Only the handlers of that lane, which may push without limit, can make a backlog grow.
///
/// All exchanges of a thread advance together, so a PE that waits in one never starves another. While it
/// waits in any other routine of the library, it sets what arrives aside, so that no sender waits for it
/// there.
class exchange {
public:
    /// Takes a buffer apart. With relays, each item has a tag: its PE on the first hop, and its sender on
    /// the last. `from` is the neighbour that sent the buffer. Handling ends early once `stop` is true after
    /// an item, and gives where it has ended.
    struct receiver {
        virtual ~receiver() = default;
        virtual const std::byte* handle(byte_range items, int from, const bool& stop) = 0;
        virtual const std::byte* handle_tagged(byte_range items, const bool& stop) = 0;
        virtual void relay(byte_range items, int from, exchange& onward) = 0;
    };

    [[gnu::cold]] exchange(const team& members, const aggregator_options& options, std::size_t item_size,
                           std::unique_ptr<receiver> handler);

    exchange(const exchange&) = delete;
    exchange& operator=(const exchange&) = delete;

    [[gnu::cold]] ~exchange();

    const team& members() const noexcept { return links_.block().members(); }
    std::uint64_t id() const noexcept { return links_.block().id(); }
    bool has_relays() const noexcept { return routes_.has_relays(); }
    std::size_t memory() const noexcept { return links_.memory(); }
    std::uint64_t messages() const noexcept { return links_.traffic().sent; }

    /// The open buffer for `pe`, if items go there with no tag. Null for a PE that does not exist.
    links::outlet* direct_outlet(int pe) const noexcept {
        return static_cast<unsigned>(pe) < direct_pes_ ? outlets_ + pe : nullptr;
    }

    /// Appends `size` bytes for `pe`, which `write` fills. It is given the tag that they need with relays.
    /// Handlers run only afterwards, so they cannot change what is being pushed.
    void push(int pe, std::size_t size, const std::invocable<std::byte*, int> auto& write) {
        members().require_member("shmem::aggregator::push", pe);
        const grid::hop hop = routes_.towards(pe);
        const std::size_t link = link_for(is_in_handler, hop);
        const bool was_full = make_room(link, size);
        write(take_room(link, size), hop.is_last ? members().my_pe() : pe);
        if (was_full && !is_in_handler) {
            hold_back(link);
        }
    }

    /// For a relay: room in the buffer that takes an item of the lane being handled to its PE.
    std::byte* room_to_forward(int pe, std::size_t size);

    /// Sends every buffer, however empty, and handles what has arrived.
    void poll();

    /// Sends and handles for all exchanges of the thread, until a handler has made `done` true.
    static void serve_until(const bool& done);

    /// Collective. Returns when none of these, which have one team, has an item left anywhere.
    static void finish(std::initializer_list<exchange*> group);

private:
    /// Constant-initialised and never destroyed, so it outlives aggregators with static storage.
    struct thread_state {
        exchange* first = nullptr;
        bool has_new_backlog = false; ///< a handler has made one, in the buffer that is being handled
        bool is_serving = false;      ///< it waits in an exchange, and will handle what arrives
    };

    static constexpr std::size_t lane_kinds = 4;

    static thread_state& this_thread() noexcept {
        static thread_local constinit thread_state state;
        return state;
    }

    std::size_t link_for(bool from_handler, grid::hop hop) const noexcept;

    /// Which of the four lanes a link is in. Without relays only the second and the fourth exist.
    std::size_t kind_of(std::size_t link) const noexcept {
        const std::size_t lane = link / links_.width();
        return has_relays() ? lane : 2 * lane + 1;
    }

    void select_lanes() noexcept { outlets_ = links_.outlets() + link_for(is_in_handler, {0, true}); }

    void set_in_handler(bool in_handler) noexcept;

    void require_caller(const char* routine) const;

    /// True if a buffer had to be closed for it.
    bool make_room(std::size_t link, std::size_t size);

    std::byte* take_room(std::size_t link, std::size_t size) noexcept {
        std::byte*& next = links_.outlets()[link].next;
        return std::exchange(next, next + size);
    }

    bool close(std::size_t link);

    bool send(std::size_t link);

    /// Back-pressure: the program goes on when its buffer has left, and handlers' buffers have too.
    void hold_back(std::size_t link);

    bool has_backlog_after(std::size_t kind) const noexcept;

    /// One that has outlived a finalize stays on the thread's list, and is passed over.
    bool is_live() const noexcept { return links_.block().is_usable(); }

    /// Calls `act` on each live exchange of the thread, and tells whether any call gave true.
    bool any_of_all(const auto& act) {
        bool result = false;
        for (exchange* one = thread_.first; one != nullptr; one = one->next_) {
            result |= (one == this || one->is_live()) && act(*one);
        }
        return result;
    }

    bool advance_all();

    bool flush_all();

    bool advance();

    /// Gives where it has ended. Short requests can have long replies, so it ends as soon as those wait for a
    /// slot, except in the last lane. An exception cannot go to the caller, whose push has nothing to do with
    /// these items.
    const std::byte* deliver(std::size_t link, byte_range items) noexcept;

    /// After a pass that did nothing. The library can wait on the signals of only one exchange.
    void wait(bool may_block = true);

    /// The wait hook. It runs no handler, since the program does not expect one inside a barrier.
    static int set_arrivals_aside() noexcept;

    /// With every buffer closed.
    static termination::news report_if_idle(std::initializer_list<exchange*> group);

    lifetime life_;
    thread_state& thread_ = this_thread();
    exchange* next_ = nullptr;
    grid routes_;
    std::size_t lanes_per_origin_;
    links links_;
    termination termination_;
    std::unique_ptr<receiver> receiver_;
    unsigned direct_pes_;
    links::outlet* outlets_ = nullptr;       // of the program's lanes or the handlers', whichever runs
    std::array<int, lane_kinds> backlogs_{}; // how many links of each lane have one
    bool relaying_for_handlers_ = false;
    bool unfinished_ = false;
};

} // namespace shmem::detail
