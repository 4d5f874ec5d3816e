// Sends many small items at the price of few large messages.
#pragma once

#include "detail/aggregator/exchange.hpp"
#include "detail/types/encoding.hpp"

namespace shmem {

/// Takes an item, and optionally the number of the member that pushed it.
template <class F, class T>
concept handler_for = std::invocable<F&, view_t<T>> || std::invocable<F&, view_t<T>, int>;

/// Push an item to a member of the team, and a handler runs on it there.
///
/// Handlers run one at a time on the thread that constructed the aggregator, and only inside push, poll or
/// finish of one of that thread's aggregators. They may push, and may use one-sided operations, but must
/// make no collective call. Views that they are given end when they return. An exception from a handler ends
/// the job.
///
/// A push may wait until its PE is in one of those three calls, or waits in another routine of the library.
/// There it keeps the items, in private memory, until it next runs handlers.
template <packable T>
class aggregator {
public:
    /// The type of an item.
    using value_type = T;

    /// Collective. Throws on all members alike.
    template <handler_for<T> Handler>
    aggregator(const shmem::team& members, Handler handler, const aggregator_options& options = {})
        : exchange_(members, options, sizeof(T), std::make_unique<unpacker<Handler>>(std::move(handler))) {}

    /// The same, on the world.
    template <handler_for<T> Handler>
    explicit aggregator(Handler handler, const aggregator_options& options = {})
        : aggregator(shmem::team::world(), std::move(handler), options) {}

    /// Copies the item into a buffer for `pe`. Items that the program pushes to one PE are handled in order,
    /// and so are those that handlers push. Throws std::out_of_range if the team has no such PE.
    void push(int pe, const view_t<T>& item) { push_encoded(pe, encoding::encode(item)); }

    /// Sends what is buffered and handles what has arrived. For a PE that computes for long, or awaits a
    /// reply.
    void poll() { exchange_.poll(); }

    /// Collective. Returns when every item has been handled, those that handlers pushed included, and then
    /// acts as a barrier. The aggregator can be used again. Destroying it with items unfinished ends the job.
    void finish() { detail::exchange::finish({&exchange_}); }

    /// The members, among whom PEs are numbered.
    const shmem::team& team() const noexcept { return exchange_.members(); }

    /// The bytes of buffer that this PE has now, and the messages of items that it has sent.
    ///@{
    std::size_t memory() const noexcept { return exchange_.memory(); }
    std::uint64_t messages() const noexcept { return exchange_.messages(); }
    ///@}

    /// See shmem::finish.
    template <class First, class... Others>
    friend void finish(aggregator<First>& first, aggregator<Others>&... others);

private:
    friend detail::access;

    using encoding = detail::encoding<T>;
    using encoded = view_t<typename encoding::type>;
    using wire = detail::wire<typename encoding::type>;
    using tag = detail::wire_field<std::int32_t, detail::wire_unit<T>>;

    template <class Handler>
    class unpacker final : public detail::exchange::receiver {
    public:
        explicit unpacker(Handler handler) : handler_(std::move(handler)) {}

        const std::byte* handle(detail::byte_range items, int from, const bool& stop) override {
            const std::byte* in = items.first;
            while (in != items.end && !stop) {
                call(encoding::decode(wire::read(in)), from);
            }
            end_buffer();
            return in;
        }

        const std::byte* handle_tagged(detail::byte_range items, const bool& stop) override {
            const std::byte* in = items.first;
            while (in != items.end && !stop) {
                const int from = tag::read(in);
                call(encoding::decode(wire::read(in)), from);
            }
            end_buffer();
            return in;
        }

        void relay(detail::byte_range items, int from, detail::exchange& onward) override {
            for (const std::byte* in = items.first; in != items.end;) {
                const int pe = tag::read(in);
                const encoded item = wire::read(in);
                std::byte* out = onward.room_to_forward(pe, tag::size(from) + wire::size(item));
                tag::write(out, from);
                wire::write(out, item);
            }
        }

    private:
        void call(view_t<T>&& item, int from) {
            if constexpr (std::invocable<Handler&, view_t<T>, int>) {
                std::invoke(handler_, std::move(item), from);
            } else {
                std::invoke(handler_, std::move(item));
            }
        }

        /// A handler with this member may put work off until it is called: views last that long.
        void end_buffer() {
            if constexpr (requires { handler_.end_of_buffer(); }) {
                handler_.end_of_buffer();
            }
        }

        Handler handler_;
    };

    void push_encoded(int pe, const encoded& item) {
        const std::size_t size = wire::size(item);
        detail::links::outlet* const outlet = exchange_.direct_outlet(pe);
        if (outlet != nullptr && outlet->has_room(size)) [[likely]] {
            std::byte* out = std::exchange(outlet->next, outlet->next + size);
            wire::write(out, item);
        } else {
            push_by_route(pe, item);
        }
    }

    /// By value and out of line, so that the common case keeps its item in registers.
    [[gnu::noinline]] void push_by_route(int pe, encoded item) {
        const bool tagged = exchange_.has_relays();
        exchange_.push(pe, (tagged ? tag::size(pe) : 0) + wire::size(item), [&](std::byte* out, int label) {
            if (tagged) {
                tag::write(out, label);
            }
            wire::write(out, item);
        });
    }

    detail::exchange exchange_;
};

/// Collective. Finishes aggregators of one team together, for handlers that push to each other's.
template <class First, class... Others>
void finish(aggregator<First>& first, aggregator<Others>&... others) {
    detail::exchange::finish({&first.exchange_, &others.exchange_...});
}

} // namespace shmem
