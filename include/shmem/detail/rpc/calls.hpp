// The untyped core of remote calls: how one is laid out, sent and dispatched, and who waits for its reply.
#pragma once

#include "../types/encoding.hpp"
#include "function_table.hpp"
#include "future_state.hpp"
#include "object_index.hpp"

namespace shmem::detail {

/// Starts a call. Its fields follow, each at a multiple of 8 bytes.
struct call_header {
    std::uint32_t function;
    std::uint32_t words; ///< the length of the fields, in units of 8 bytes
};

/// The calls of a buffer that have not been taken yet. With relays, each has a tag before it.
class arrivals {
public:
    struct call {
        const std::byte* fields;
        int from; ///< the tag, if there is one
    };

    /// Once `stop` is true, the rest is left for later.
    arrivals(byte_range items, bool is_tagged, int from, const bool& stop) noexcept
        : next_(items.first), end_(items.end), tag_size_(is_tagged ? 8 : 0), from_(from), stop_(stop) {}

    bool empty() const noexcept { return next_ == end_ || stop_; }
    const std::byte* position() const noexcept { return next_; }

    call_header header() const noexcept {
        const std::byte* in = next_ + tag_size_;
        return field<call_header>::read(in);
    }

    /// The first field of the next call: the id of its container, or the label of a reply.
    std::uint64_t first_word() const noexcept {
        const std::byte* in = next_ + tag_size_ + sizeof(call_header);
        return field<std::uint64_t>::read(in);
    }

    call take() noexcept;

    /// Takes the next call, and those right after it with the same function and container, and gives each to
    /// `serve` without its id.
    void take_run(const auto& serve) {
        const std::uint32_t function = header().function;
        const std::uint64_t id = first_word();
        do {
            const call one = take();
            serve(call{one.fields + sizeof id, one.from});
        } while (!empty() && header().function == function && first_word() == id);
    }

private:
    const std::byte* next_;
    const std::byte* end_;
    std::size_t tag_size_;
    int from_;
    const bool& stop_;
};

/// An exchange whose items are calls. It is a template only so that a program with no calls need not compile
/// it.
template <class>
class basic_calls {
    using calls = basic_calls;

public:
    /// Where a call goes.
    struct target {
        calls& through;
        int pe;
    };

    /// Collective. Throws on all members alike.
    basic_calls(const team& members, const aggregator_options& options)
        : servers_(agreed_servers(members)),
          exchange_(members, with_defaults(members, options), 0, std::make_unique<dispatcher>(*this)),
          next_(std::exchange(newest_, this)) {}

    basic_calls(const calls&) = delete;
    calls& operator=(const calls&) = delete;

    ~basic_calls() {
        calls** place = &newest_;
        while (*place != this) {
            place = &(*place)->next_;
        }
        *place = next_;
        *self_ = nullptr;
        for (const awaited_reply& unanswered : awaited_) {
            if (unanswered.state) {
                unanswered.state->take_error();
                unanswered.state->fail(std::make_exception_ptr(
                    std::logic_error("shmem::future: its shmem::rpc was destroyed before the result came.")));
            }
        }
    }

    /// For a container's member: through the thread's newest rpc on that team, or else on the world.
    static target to(const team& members, int member) {
        calls* on_world = nullptr;
        for (calls* one = newest_; one != nullptr; one = one->next_) {
            if (one->members() == members) {
                return {*one, member};
            }
            if (on_world == nullptr && one->members().handle() == SHMEM_TEAM_WORLD) {
                on_world = one;
            }
        }
        if (on_world == nullptr) {
            raise<std::logic_error>(
                "shmem: a visit or an _async operation needs a shmem::rpc on this thread, on the "
                "container's team or on the world. Construct one on all PEs first.");
        }
        return {*on_world, members.world_pe(member)};
    }

    const team& members() const noexcept { return exchange_.members(); }
    exchange& channel() noexcept { return exchange_; }
    distributed& object(std::uint64_t id) { return objects_.find(id); }

    /// Points to this one, until it is destroyed.
    std::shared_ptr<calls* const> self() const noexcept { return self_; }

    /// Counts the calls with no reply that this PE had no memory for.
    std::size_t& failures() noexcept { return failures_; }

    /// Sends a call for `Server`.
    template <class Server, class... Fields>
    void send(int pe, const view_t<Fields>&... fields) {
        send_encoded<Fields...>(pe, function_index<Server>, encoding<Fields>::encode(fields)...);
    }

    /// Gives the number that the reply must quote. It will be a call of the function `replier`.
    std::uint64_t await_reply(future_base& state, std::uint32_t replier) {
        if (first_free_ == awaited_.size()) {
            awaited_.push_back({{}, first_free_ + 1});
        }
        const std::size_t number = first_free_;
        first_free_ = std::exchange(awaited_[number], {intrusive_ptr(&state), replier}).replier_or_next;
        return number;
    }

    /// Null if nobody waits for that reply.
    const future_base* awaited(std::uint64_t number) const noexcept {
        return number < awaited_.size() ? awaited_[number].state.get() : nullptr;
    }

    /// Who waits for that reply. The number is free again.
    intrusive_ptr<future_base> take_awaited(std::uint64_t number, std::uint32_t replier) noexcept {
        if (number >= awaited_.size() || !awaited_[number].state ||
            awaited_[number].replier_or_next != replier) {
            shmem::abort(message("shmem::rpc: reply ", number,
                                 " answers no call of this PE's. Memory has been overwritten."));
        }
        return std::exchange(awaited_[number], {{}, std::exchange(first_free_, number)}).state;
    }

private:
    struct awaited_reply {
        intrusive_ptr<future_base> state;
        std::size_t replier_or_next; ///< with no state, the next free number
    };

    struct dispatcher final : exchange::receiver {
        explicit dispatcher(calls& owner) : own(owner) {}

        const std::byte* handle(byte_range items, int from, const bool& stop) override {
            return own.dispatch({items, false, from, stop});
        }
        const std::byte* handle_tagged(byte_range items, const bool& stop) override {
            return own.dispatch({items, true, 0, stop});
        }

        void relay(byte_range items, int from, exchange& onward) override {
            const bool never = false;
            for (arrivals rest(items, true, 0, never); !rest.empty();) {
                const std::size_t size = sizeof(call_header) + 8 * std::size_t{rest.header().words};
                const auto [fields, pe] = rest.take();
                std::byte* out = onward.room_to_forward(pe, 8 + size);
                field<std::int32_t>::write(out, from);
                std::memcpy(out, fields - sizeof(call_header), size);
            }
        }

        calls& own;
    };

    /// Buffers are shorter than an aggregator's, so that the futures of the calls in them stay in the cache.
    static aggregator_options with_defaults(const team& members, aggregator_options options) noexcept {
        if (options.buffer_size == 0 && members.n_pes() <= grid::longest_single_row) {
            options.buffer_size = std::size_t{16} << 10;
        }
        return options;
    }

    static std::vector<server> agreed_servers(const team& members) {
        function_table table = function_table::snapshot();
        const auto all = values_of_all(members, table.signature);
        for (std::size_t member = 1; member < all.size(); ++member) {
            if (all[member].value != all[0].value) {
                raise<std::invalid_argument>(
                    "shmem::rpc: PEs 0 and ", member,
                    " of the team have different remote functions. "
                    "All members must run one program, with the same libraries loaded.");
            }
        }
        return std::move(table.servers);
    }

    bool is_function(std::uint32_t index) const noexcept { return index - 1 < servers_.size(); }

    const std::byte* dispatch(arrivals rest) {
        while (!rest.empty()) {
            const std::uint32_t index = rest.header().function;
            if (!is_function(index)) {
                shmem::abort(message("shmem::rpc: a call names function ", index, ", and this program has ",
                                     servers_.size(), ". Memory has been overwritten."));
            }
            servers_[index - 1](*this, rest);
        }
        return rest.position();
    }

    template <class... Fields>
    void send_encoded(int pe, std::uint32_t function, const view_t<encoded_t<Fields>>&... fields) {
        const std::size_t size = (std::size_t{0} + ... + field<Fields>::size(fields));
        if (!is_function(function) || size / 8 > UINT32_MAX) [[unlikely]] {
            refuse(function, size);
        }
        const auto write = [&](std::byte* out) {
            field<call_header>::write(out, {function, static_cast<std::uint32_t>(size / 8)});
            (field<Fields>::write(out, fields), ...);
        };
        const std::size_t whole = sizeof(call_header) + size;
        if (links::outlet* const outlet = exchange_.direct_outlet(pe);
            outlet != nullptr && outlet->has_room(whole)) [[likely]] {
            write(std::exchange(outlet->next, outlet->next + whole));
            return;
        }
        const bool tagged = exchange_.has_relays();
        exchange_.push(pe, (tagged ? 8 : 0) + whole, [&](std::byte* out, int label) {
            if (tagged) {
                field<std::int32_t>::write(out, label);
            }
            write(out);
        });
    }

    [[noreturn, gnu::cold]] void refuse(std::uint32_t function, std::size_t size) const {
        if (is_function(function)) {
            raise<std::length_error>("shmem::rpc: arguments or a result of ", size,
                                     " bytes are over the limit of 32 GiB.");
        }
        raise<std::logic_error>(
            "shmem::rpc: the function was not there when the rpc was constructed. Construct it "
            "in or after main, and after loading libraries.");
    }

    static inline thread_local constinit calls* newest_ = nullptr;

    free_lists for_futures_;
    std::vector<server> servers_;
    exchange exchange_;
    object_index objects_;
    std::vector<awaited_reply> awaited_;
    std::size_t first_free_ = 0;
    std::size_t failures_ = 0;
    std::shared_ptr<calls*> self_ = std::make_shared<calls*>(this);
    calls* next_;
};

} // namespace shmem::detail
