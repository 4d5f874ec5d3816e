#include <shmem/detail/aggregator/exchange.hpp>

#include <chrono>
#include <thread>

namespace shmem::detail {

exchange::exchange(const team& members, const aggregator_options& options, std::size_t item_size,
                   std::unique_ptr<receiver> handler)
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

exchange::~exchange() {
    exchange** place = &thread_.first;
    while (*place != this) {
        place = &(*place)->next_;
    }
    *place = next_;
    if (thread_.first == nullptr) {
        shmemx_set_wait_hook(nullptr);
    }
    if (life_.ends_in_step() && unfinished_) {
        shmem::abort("an aggregator, batch or rpc was destroyed with items that it had not delivered. Call "
                     "finish() on every PE first." +
                     links_.block().name().whereabouts());
    }
}

std::byte* exchange::room_to_forward(int pe, std::size_t size) {
    const std::size_t link = link_for(relaying_for_handlers_, routes_.towards(pe));
    make_room(link, size);
    return take_room(link, size);
}

void exchange::poll() {
    require_caller("poll");
    flush_all();
    if (!advance_all()) {
        wait(false);
    }
}

void exchange::serve_until(const bool& done) {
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

void exchange::finish(std::initializer_list<exchange*> group) {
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

std::size_t exchange::link_for(bool from_handler, grid::hop hop) const noexcept {
    const std::size_t lane = (from_handler ? lanes_per_origin_ : 0) + (has_relays() && hop.is_last ? 1 : 0);
    return lane * links_.width() + static_cast<std::size_t>(hop.neighbour);
}

void exchange::set_in_handler(bool in_handler) noexcept {
    is_in_handler = in_handler;
    for (exchange* one = thread_.first; one != nullptr; one = one->next_) {
        one->select_lanes();
    }
}

void exchange::require_caller(const char* routine) const {
    links_.block().require_usable();
    if (is_in_handler || &thread_ != &this_thread()) {
        raise<std::logic_error>("shmem::aggregator::", routine,
                                ": called from a handler, or from another thread than its constructor.");
    }
}

bool exchange::make_room(std::size_t link, std::size_t size) {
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

bool exchange::close(std::size_t link) {
    const bool had_backlog = links_.has_backlog(link);
    if (!links_.close(link)) {
        return false;
    }
    backlogs_[kind_of(link)] += had_backlog ? 0 : 1;
    send(link);
    return true;
}

bool exchange::send(std::size_t link) {
    if (!links_.has_backlog(link) || !links_.send(link)) {
        return false;
    }
    backlogs_[kind_of(link)] -= links_.has_backlog(link) ? 0 : 1;
    return true;
}

void exchange::hold_back(std::size_t link) {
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

bool exchange::has_backlog_after(std::size_t kind) const noexcept {
    for (const exchange* one = thread_.first; one != nullptr; one = one->next_) {
        for (std::size_t later = kind + 1; later < lane_kinds; ++later) {
            if (one->backlogs_[later] != 0 && one->is_live()) {
                return true;
            }
        }
    }
    return false;
}

bool exchange::advance_all() {
    return any_of_all([](exchange& one) { return one.advance(); });
}

bool exchange::flush_all() {
    return any_of_all([](exchange& one) {
        bool flushed = false;
        for (std::size_t link = 0; link < one.links_.count(); ++link) {
            flushed |= one.close(link);
        }
        return flushed;
    });
}

bool exchange::advance() {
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

const std::byte* exchange::deliver(std::size_t link, byte_range items) noexcept {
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
        const std::byte* const end = has_relays() ? receiver_->handle_tagged(items, stop)
                                                  : receiver_->handle(items, links_.member_at(link), stop);
        set_in_handler(false);
        return end;
    } catch (...) {
        abort_with_exception("exception in an aggregator's handler");
    }
}

void exchange::wait(bool may_block) {
    thread_.is_serving = true;
    if (!may_block || any_of_all([this](const exchange& one) { return &one != this; })) {
        links_.block().pause();
    } else {
        links_.await_change();
    }
    thread_.is_serving = false;
}

int exchange::set_arrivals_aside() noexcept { // NOLINT(bugprone-exception-escape): only if memory is gone
    const thread_state& thread = this_thread();
    bool found = false;
    if (!thread.is_serving && !is_in_handler) {
        for (exchange* one = thread.first; one != nullptr; one = one->next_) {
            found |= one->is_live() && one->links_.set_all_aside();
        }
    }
    return found ? 1 : 0;
}

auto exchange::report_if_idle(std::initializer_list<exchange*> group) -> termination::news {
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

} // namespace shmem::detail
