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

    [[gnu::cold, gnu::noinline]] exchange(const team& members, const aggregator_options& options,
                                          std::size_t item_size, std::unique_ptr<receiver> handler)
        : routes_(members.n_pes(), columns_for(members, options), members.my_pe()),
          lanes_per_origin_(routes_.has_relays() ? 2 : 1),
          links_(members, routes_, 2 * lanes_per_origin_, slot_size_for(routes_, options),
                 {options.buffer_size, static_cast<std::uint64_t>(options.columns), item_size}),
          termination_(links_.make_termination()), receiver_(std::move(handler)),
          direct_pes_(routes_.has_relays() ? 0 : static_cast<unsigned>(members.n_pes())) {
        links_.block().validate([&] { check_options(options); });
        select_lanes();
        next_ = std::exchange(thread_.first, this);
        shmemx_set_wait_hook(set_arrivals_aside);
    }

    exchange(const exchange&) = delete;
    exchange& operator=(const exchange&) = delete;

    [[gnu::cold, gnu::noinline]] ~exchange() {
        exchange** place = &thread_.first;
        while (*place != this) {
            place = &(*place)->next_;
        }
        *place = next_;
        if (thread_.first == nullptr) {
            shmemx_set_wait_hook(nullptr);
        }
        if (life_.ends_in_step() && unfinished_) {
            shmem::abort(
                "an aggregator, batch or rpc was destroyed with items that it had not delivered. Call "
                "finish() on every PE first.");
        }
    }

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
    std::byte* room_to_forward(int pe, std::size_t size) {
        const std::size_t link = link_for(relaying_for_handlers_, routes_.towards(pe));
        make_room(link, size);
        return take_room(link, size);
    }

    /// Sends every buffer, however empty, and handles what has arrived.
    void poll() {
        require_caller("poll");
        flush_all();
        if (!advance_all()) {
            wait(false);
        }
    }

    /// Sends and handles for all exchanges of the thread, until a handler has made `done` true.
    static void serve_until(const bool& done) {
        exchange* one = this_thread().first;
        while (one != nullptr && !one->is_live()) {
            one = one->next_;
        }
        if (one == nullptr || is_in_handler) {
            raise<std::logic_error>(
                "shmem::future: cannot wait in a handler, a remote function or a continuation, "
                "or on another thread than its shmem::rpc's. Use then().");
        }
        one->flush_all();
        while (!done) {
            if (!one->advance_all() && !one->flush_all()) {
                one->wait();
            }
        }
        one->flush_all(); // others may be waiting for the replies that this PE has just made
    }

    /// Collective. Returns when none of these, which have one team, has an item left anywhere.
    static void finish(std::initializer_list<exchange*> group) {
        exchange& leader = **group.begin();
        for (const exchange* const one : group) {
            one->require_caller("finish");
            if (one->members() != leader.members()) {
                raise<std::invalid_argument>("shmem::finish: the aggregators are on different teams.");
            }
        }
        for (auto news = termination::news::none; news != termination::news::finished;) {
            if (leader.advance_all() || leader.flush_all()) {
                continue;
            }
            news = report_if_idle(group);
            if (news == termination::news::none) {
                leader.wait();
            }
        }
        // No handler runs in here, so no PE handles the next round's items before its finish has returned.
        leader.members().barrier();
    }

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

    std::size_t link_for(bool from_handler, grid::hop hop) const noexcept {
        const std::size_t lane =
            (from_handler ? lanes_per_origin_ : 0) + (has_relays() && hop.is_last ? 1 : 0);
        return lane * links_.width() + static_cast<std::size_t>(hop.neighbour);
    }

    /// Which of the four lanes a link is in. Without relays only the second and the fourth exist.
    std::size_t kind_of(std::size_t link) const noexcept {
        const std::size_t lane = link / links_.width();
        return has_relays() ? lane : 2 * lane + 1;
    }

    void select_lanes() noexcept { outlets_ = links_.outlets() + link_for(is_in_handler, {0, true}); }

    void set_in_handler(bool in_handler) noexcept {
        is_in_handler = in_handler;
        for (exchange* one = thread_.first; one != nullptr; one = one->next_) {
            one->select_lanes();
        }
    }

    void require_caller(const char* routine) const {
        links_.block().require_usable();
        if (is_in_handler || &thread_ != &this_thread()) {
            raise<std::logic_error>("shmem::aggregator::", routine,
                                    ": called from a handler, or from another thread than its constructor.");
        }
    }

    /// True if a buffer had to be closed for it.
    [[gnu::noinline]] bool make_room(std::size_t link, std::size_t size) {
        if (links_.outlets()[link].has_room(size)) {
            return false;
        }
        links_.block().require_usable();
        if (&thread_ != &this_thread()) {
            raise<std::logic_error>("shmem: an aggregator, batch or rpc was used by another thread than the "
                                    "one that constructed it.");
        }
        unfinished_ = true;
        const bool was_full = close(link);
        thread_.has_new_backlog |= links_.has_backlog(link);
        links_.open(link, size);
        return was_full;
    }

    std::byte* take_room(std::size_t link, std::size_t size) noexcept {
        std::byte*& next = links_.outlets()[link].next;
        return std::exchange(next, next + size);
    }

    [[gnu::noinline]] bool close(std::size_t link) {
        const bool had_backlog = links_.has_backlog(link);
        if (!links_.close(link)) {
            return false;
        }
        backlogs_[kind_of(link)] += had_backlog ? 0 : 1;
        send(link);
        return true;
    }

    bool send(std::size_t link) {
        if (!links_.has_backlog(link) || !links_.send(link)) {
            return false;
        }
        backlogs_[kind_of(link)] -= links_.has_backlog(link) ? 0 : 1;
        return true;
    }

    /// Back-pressure: the program goes on when its buffer has left, and handlers' buffers have too.
    [[gnu::noinline]] void hold_back(std::size_t link) {
        for (;;) {
            const bool advanced = advance_all();
            if (!links_.has_backlog(link) && !has_backlog_after(1)) {
                return;
            }
            if (!advanced) {
                wait();
            }
        }
    }

    bool has_backlog_after(std::size_t kind) const noexcept {
        for (const exchange* one = thread_.first; one != nullptr; one = one->next_) {
            for (std::size_t later = kind + 1; later < lane_kinds; ++later) {
                if (one->backlogs_[later] != 0 && one->is_live()) {
                    return true;
                }
            }
        }
        return false;
    }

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

    [[gnu::noinline]] bool advance_all() {
        return any_of_all([](exchange& one) { return one.advance(); });
    }

    bool flush_all() {
        return any_of_all([](exchange& one) {
            bool flushed = false;
            for (std::size_t link = 0; link < one.links_.count(); ++link) {
                flushed |= one.close(link);
            }
            return flushed;
        });
    }

    bool advance() {
        links_.refresh();
        bool advanced = false;
        for (std::size_t link = links_.count(); link-- > 0;) {
            advanced |= send(link);
            while (links_.has_arrival(link) && !has_backlog_after(kind_of(link))) {
                links_.receive(link, [&](const std::byte* first, const std::byte* end) {
                    return deliver(link, {first, end});
                });
                advanced = true;
            }
        }
        return advanced;
    }

    /// Gives where it has ended. Short requests can have long replies, so it ends as soon as those wait for a
    /// slot, except in the last lane. An exception cannot go to the caller, whose push has nothing to do with
    /// these items.
    const std::byte* deliver(std::size_t link, byte_range items) noexcept {
        static constexpr bool never = false;
        try {
            const std::size_t kind = kind_of(link);
            if (kind % 2 == 0) {
                relaying_for_handlers_ = kind != 0;
                receiver_->relay(items, links_.member_at(link), *this);
                return items.end;
            }
            thread_.has_new_backlog = false;
            const bool& stop = kind + 1 < lane_kinds ? thread_.has_new_backlog : never;
            set_in_handler(true);
            const std::byte* const end = has_relays()
                                             ? receiver_->handle_tagged(items, stop)
                                             : receiver_->handle(items, links_.member_at(link), stop);
            set_in_handler(false);
            return end;
        } catch (...) {
            abort_with_exception("exception in an aggregator's handler");
        }
    }

    /// After a pass that did nothing. The library can wait on the signals of only one exchange.
    void wait(bool may_block = true) {
        thread_.is_serving = true;
        if (!may_block || any_of_all([this](const exchange& one) { return &one != this; })) {
            links_.block().pause();
        } else {
            links_.await_change();
        }
        thread_.is_serving = false;
    }

    /// The wait hook. It runs no handler, since the program does not expect one inside a barrier.
    static int set_arrivals_aside() noexcept { // NOLINT(bugprone-exception-escape): only if memory is gone
        const thread_state& thread = this_thread();
        bool found = false;
        if (!thread.is_serving && !is_in_handler) {
            for (exchange* one = thread.first; one != nullptr; one = one->next_) {
                found |= one->is_live() && one->links_.set_all_aside();
            }
        }
        return found ? 1 : 0;
    }

    /// With every buffer closed.
    static termination::news report_if_idle(std::initializer_list<exchange*> group) {
        termination::counts total;
        for (const exchange* const one : group) {
            if (one->backlogs_ != decltype(backlogs_){}) {
                return termination::news::none;
            }
            total.sent += one->links_.traffic().sent;
            total.handled += one->links_.traffic().handled;
        }
        for (exchange* const one : group) {
            one->unfinished_ = false;
        }
        return (*group.begin())->termination_.advance(total);
    }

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
