// The am route within a node, for memory that mates cannot map. Requests have the records of am_protocol.hpp,
// and lie in a ring in their target's control segment, so this needs neither UCX nor a port.
#pragma once

#include "base/backoff.hpp"
#include "base/bytes.hpp"
#include "job/topology.hpp"
#include "transport/am_protocol.hpp"

namespace isoshmem {

/// Any number of senders, and one server at a time. All zeros is an empty mailbox.
class Mailbox {
public:
    /// Where it lies in the control segment.
    static constexpr std::size_t offset = 4 * kib;

    /// For a request's records and their results together.
    static constexpr std::size_t capacity = 16 * kib;

    /// Requests are served in the order of their tickets.
    using Ticket = std::uint64_t;

    static Mailbox& of(const Segments& segments, int pe) {
        return *reinterpret_cast<Mailbox*>(segments.mapped({Segment::control, offset}, pe));
    }

    // For senders, in this order. A sender that has taken a ticket must post it.
    Ticket take_ticket() { return std::atomic_ref(tickets_).fetch_add(1, std::memory_order_relaxed); }
    bool has_room_for(Ticket ticket) { return has_reached(ticket, Stage::vacant); }
    std::span<std::byte> buffer(Ticket ticket) { return slot_of(ticket).bytes; }
    void post(Ticket ticket, std::size_t records_size, bool has_results);
    bool has_served(Ticket ticket) { return has_reached(ticket, Stage::answered); }

    /// For a request with results, once the sender has taken them from behind its records.
    void vacate(Ticket ticket) { advance(ticket + slot_count, Stage::vacant); }

    Ticket tickets_taken() { return std::atomic_ref(tickets_).load(std::memory_order_relaxed); }

    bool has_served_first(Ticket count) { return count == 0 || has_served(count - 1); }

private:
    friend class MailServer;

    static constexpr std::size_t slot_count = 128;

    enum class Stage : std::uint64_t { vacant, posted, answered, count };

    /// A short request shares a cache line with its state.
    struct alignas(cache_line) Slot {
        std::uint64_t state; ///< only grows: the stages of one lap after another
        std::uint32_t records_size;
        std::uint32_t has_results;
        std::array<std::byte, capacity> bytes;
    };

    Slot& slot_of(Ticket ticket) { return slots_[ticket % slot_count]; }

    static std::uint64_t state_of(Ticket ticket, Stage stage) {
        return ticket / slot_count * std::uint64_t(Stage::count) + std::uint64_t(stage);
    }

    // These hand the slot's contents from one side to the other.
    bool has_reached(Ticket ticket, Stage stage) {
        return std::atomic_ref(slot_of(ticket).state).load(std::memory_order_acquire) >=
               state_of(ticket, stage);
    }
    void advance(Ticket ticket, Stage stage) {
        std::atomic_ref(slot_of(ticket).state).store(state_of(ticket, stage), std::memory_order_release);
    }

    void ring();

    alignas(cache_line) Ticket tickets_;
    alignas(cache_line) std::uint32_t attendants_; ///< threads that are looking, and so need no bell
    std::uint32_t bell_;                           ///< the futex on which the agent sleeps
    std::array<Slot, slot_count> slots_;
};

/// Serves this PE's mailbox: from any thread that waits in the library, and otherwise from an agent of its
/// own.
class MailServer {
public:
    MailServer(const Segments& segments, int my_pe, bool crowded, const CpuSet& spare_cpus);
    MailServer(const MailServer&) = delete;
    MailServer& operator=(const MailServer&) = delete;
    ~MailServer();

    /// Returns whether it has served anything.
    bool serve();

    /// Between these calls a thread keeps calling serve, and senders leave the agent asleep.
    void attend();
    void leave();

private:
    bool has_mail() const;
    void execute(Mailbox::Ticket ticket);
    void run();

    const Segments& segments_;
    Mailbox& mailbox_;
    bool crowded_;
    SpinLock lock_;
    std::atomic<Mailbox::Ticket> next_ = 0;
    std::atomic<bool> stopping_ = false;
    std::thread agent_;
};

} // namespace isoshmem
