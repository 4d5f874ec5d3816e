#include "runtime/exit_notice.hpp"

#include "base/thread.hpp"
#include "liveness/wait_status.hpp"
#include "rma/operations.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>

namespace isoshmem {
namespace {

static_assert(sizeof(WaitStatus) <= accumulate_lock_location.offset &&
              accumulate_lock_location.offset < exit_notice_location.offset &&
              exit_notice_location.offset + exit_notice_size <= Mailbox::offset);

// The word is 0 at first. A notice has the status in its low byte.
constexpr std::uint32_t notice_flag = 0x100;
constexpr std::uint32_t no_longer_listening = 0x200;

// A put from another node wakes nobody, so a leader looks this often.
constexpr timespec notice_polling_interval{.tv_sec = 0, .tv_nsec = 100'000'000};

struct ExitListener {
    std::uint32_t* word;
    std::thread thread;
};

// Never destroyed at exit, when its thread may be running.
constinit ExitListener* exit_listener = nullptr;

std::uint32_t* notice_word_of(const Job& job, int pe) {
    return reinterpret_cast<std::uint32_t*>(job.segments().mapped(exit_notice_location, pe));
}

// Relaxed, here and in the listener, since the word is the whole message.
void post_notice(std::uint32_t* word, std::uint32_t value) {
    std::uint32_t empty = 0;
    std::atomic_ref(*word).compare_exchange_strong(empty, value, std::memory_order_relaxed);
    syscall(SYS_futex, word, FUTEX_WAKE, 1);
}

void post_notice_on_node(const Job& job, std::uint32_t notice) {
    for (const int pe : job.layout->local_pes()) {
        post_notice(notice_word_of(job, pe), notice);
    }
}

} // namespace

void send_exit_notice(Runtime& runtime, int status) {
    const Layout& layout = *runtime.job().layout;
    std::array<std::uint32_t, exit_notice_size / sizeof(std::uint32_t)> notice{
        notice_flag | static_cast<std::uint8_t>(status)};
    post_notice_on_node(runtime.job(), notice[0]);
    for (int pe = 0, next_node = 0; pe < layout.n_pes(); ++pe) {
        if (layout.node_of(pe) != next_node) {
            continue;
        }
        ++next_node;
        if (!layout.on_my_node(pe)) {
            put(runtime.default_context(),
                {pe, exit_notice_location, reinterpret_cast<std::byte*>(notice.data()), sizeof notice},
                Mode::blocking);
        }
    }
    runtime.default_context().quiet();
}

void listen_for_exit_notice(const Job& job, void (*heard)(int status)) {
    const Layout& layout = *job.layout;
    if (layout.n_pes() == 1) {
        return;
    }
    const bool relays = layout.n_nodes() > 1 && layout.my_pe() == layout.local_pes().front();
    std::uint32_t* const word = notice_word_of(job, layout.my_pe());
    const auto listen = [&job, heard, relays, word] {
        std::uint32_t value = 0;
        while ((value = std::atomic_ref(*word).load(std::memory_order_relaxed)) == 0) {
            syscall(SYS_futex, word, FUTEX_WAIT, 0, relays ? &notice_polling_interval : nullptr);
        }
        if ((value & notice_flag) != 0) {
            if (relays) {
                post_notice_on_node(job, value);
            }
            heard(static_cast<std::uint8_t>(value));
        }
    };
    exit_listener = new ExitListener{word, start_thread("notice", listen)};
}

void stop_listening_for_exit_notice() {
    if (const std::unique_ptr<ExitListener> listener{std::exchange(exit_listener, nullptr)}) {
        post_notice(listener->word, no_longer_listening);
        listener->thread.join();
    }
}

void forget_exit_listener() {
    exit_listener = nullptr;
}

} // namespace isoshmem
