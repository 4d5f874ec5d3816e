#include "progress/progress.hpp"

#include "base/wait_hook.hpp"

namespace isoshmem {
namespace {

// Sleeps soon last a millisecond each.
constexpr std::uint64_t sleeps_per_report = 64;

// Most barriers are over sooner, and so pay nothing for telling the sources.
constexpr std::uint64_t polls_before_telling = 16;

} // namespace

void Progress::add_shared(Source& source) {
    const std::scoped_lock lock(mutex_);
    agent_.add(source);
    shared_.at(n_shared_) = &source;
    ++n_shared_;
}

std::span<Source* const> Progress::begin_wait(Awaited awaited, Source* only, Sources& storage) const {
    if (only != nullptr) {
        return {&(storage[0] = only), 1};
    }
    const std::span shared(shared_.data(), n_shared_.load());
    if (awaited == Awaited::transfer || shared.empty()) {
        return shared;
    }
    std::span sources(storage.begin(), std::ranges::copy(shared, storage.begin()).out);
    if (const auto all = agent_.sources(); last_used < all.size()) {
        storage.at(sources.size()) = all[last_used];
        sources = {storage.data(), sources.size() + 1};
    }
    std::ranges::for_each(sources, &Source::hurry);
    return sources;
}

void Progress::after_failed_test() {
    register_thread();
    Sources storage;
    std::ranges::for_each(begin_wait(Awaited::some_pe, nullptr, storage), &Source::poll);
    run_wait_hook();
    if (is_oversubscribed()) {
        sched_yield();
    }
}

Progress::Wait::Wait(Progress& progress, Awaited awaited, Source* only)
    : progress_(progress), awaited_(awaited), backoff_(progress.is_oversubscribed(), progress.poll_cost) {
    if (progress.observer != nullptr) [[unlikely]] {
        progress.observer->wait_began(awaited);
    }
    sources_ = progress.begin_wait(awaited, only, storage_);
}

void Progress::Wait::end() {
    set_polling(false);
    if (sleeps_ >= sleeps_per_report && progress_.long_wait_observer != nullptr) {
        progress_.long_wait_observer->long_wait_ended(awaited_);
    }
    if (progress_.observer != nullptr) {
        progress_.observer->wait_ended();
    }
}

void Progress::Wait::set_polling(bool is_polling) {
    if (is_polling != std::exchange(is_polling_, is_polling)) {
        for (Source* const source : sources_) {
            source->set_polling(is_polling);
        }
    }
}

// True if the condition should be tested again at once.
bool Progress::Wait::poll_sources() {
    // A thread that keeps giving up its core cannot promise to poll again soon.
    set_polling(++polls_ > polls_before_telling && !progress_.is_oversubscribed() && !backoff_.asleep());
    if (std::ranges::count_if(sources_, &Source::poll) == 0) {
        return false;
    }
    ++traffic_;
    backoff_.restart();
    register_thread(); // with steady traffic, it never gets to sleep
    return true;
}

void Progress::Wait::after_sleep() {
    if (awaited_ != Awaited::transfer && run_wait_hook()) {
        ++traffic_;
    }
    // If the agent has been serving meanwhile, more may come, and serving it from here is quicker.
    const std::uint64_t activity = progress_.agent_.activity();
    if (const std::uint64_t before = std::exchange(agent_activity_, activity);
        sleeps_ != 0 && activity != before) {
        traffic_ += activity - before;
        backoff_.restart();
    }
    register_thread();
    if (++sleeps_ % sleeps_per_report == 0 && progress_.long_wait_observer != nullptr) {
        progress_.long_wait_observer->still_waiting(awaited_, sleeps_ / sleeps_per_report,
                                                    std::exchange(traffic_, 0));
    }
}

} // namespace isoshmem
