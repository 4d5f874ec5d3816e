// Requests within a node, for memory that the other PEs cannot map. They have the records of the am route,
// and lie in a ring in their target's control segment, so this needs no network.
#pragma once

#include "base/bytes.hpp"
#include "progress/progress.hpp"
#include "routes/protocol.hpp"
#include "routes/shm/doorbell.hpp"
#include "routes/tickets.hpp"

#include <map>

namespace isoshmem {

/// Any number of senders, and one server at a time. All zeros is an empty mailbox.
class Mailbox {
public:
    /// Where it lies in the control segment.
    static constexpr std::size_t offset = 4 * kib;

    /// For a request's records and their results together.
    static constexpr std::size_t capacity = 16 * kib;

    static constexpr std::size_t slot_count = 128;

    /// Requests are served in the order of their tickets.
    using Ticket = std::uint64_t;

    static Mailbox& of(const Segments& segments, int pe) {
        return *reinterpret_cast<Mailbox*>(segments.mapped({Segment::control, offset}, pe));
    }

    // For senders, in this order. A sender that has taken a ticket must post it.
    Ticket take_ticket() { return std::atomic_ref(tickets_).fetch_add(1, std::memory_order_relaxed); }
    bool has_room_for(Ticket ticket) { return has_reached(ticket, Stage::free); }
    std::span<std::byte> buffer(Ticket ticket) { return slot_of(ticket).bytes; }
    /// Returns whether the caller must ring the doorbell.
    [[nodiscard]] bool post(Ticket ticket, std::size_t records_size, bool has_results);
    const SharedFile& doorbell() const { return doorbell_; }
    bool has_served(Ticket ticket) { return served(ticket).holds(); }
    Condition served(Ticket ticket) { return {&slot_of(ticket).state, state_of(ticket, Stage::answered)}; }

    /// For a request with results, once the sender has taken them from behind its records.
    void release(Ticket ticket) { advance(ticket + slot_count, Stage::free); }

    /// A hint: whether a request would be served with no wait for the agent to wake.
    bool is_polled() { return std::atomic_ref(pollers_).load(std::memory_order_relaxed) != 0; }

    Ticket tickets_taken() { return std::atomic_ref(tickets_).load(std::memory_order_relaxed); }

    bool has_served_first(Ticket count) { return count == 0 || has_served(count - 1); }

private:
    friend class MailboxServer;

    enum class Stage : std::uint64_t { free, posted, answered, count };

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

    bool claim_wake_up() { return std::atomic_ref(agent_was_woken_).exchange(1) == 0; }

    alignas(cache_line) Ticket tickets_;
    alignas(cache_line) std::uint32_t pollers_; ///< while there are any, the agent need not be woken
    std::uint32_t agent_was_woken_;
    SharedFile doorbell_;
    std::array<Slot, slot_count> slots_;
};

/// This PE's end of the node's mailboxes. It serves its own from any thread that waits in the library, and
/// otherwise from the agent.
class MailboxServer final : public Source {
public:
    MailboxServer(const Segments& segments, int my_pe, Progress& progress)
        : segments_(segments), my_pe_(my_pe), progress_(progress) {}

    /// No PE may post before this. Later calls do nothing.
    void start();

    /// Wakes another PE's agent. Throws an Error if that PE lives and the kernel refuses access to it.
    void wake(int pe, const Mailbox& mailbox);

    bool poll() override;

    /// Meanwhile senders leave the agent asleep.
    void set_polling(bool is_polling) override;

    bool serve(Clock::time_point start, bool is_readable) override;
    int descriptor() override { return doorbell_->descriptor(); }

private:
    bool has_request() const;
    void execute(Mailbox::Ticket ticket);

    const Segments& segments_;
    int my_pe_;
    Progress& progress_;
    std::once_flag started_;
    Mailbox* mailbox_ = nullptr;
    std::unique_ptr<Doorbell> doorbell_;
    std::mutex serving_; ///< only ever tried
    std::atomic<Mailbox::Ticket> next_ = 0;
    std::mutex peers_mutex_;
    std::map<int, Descriptor> peers_doorbells_;
};

} // namespace isoshmem
