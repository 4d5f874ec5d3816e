// A worker's lock, its periodic tasks and its deferred jobs.
#include "harness/catch.hpp"
#include "transport/ucx/context.hpp"
#include "transport/ucx/worker.hpp"

#include <future>

using namespace isoshmem;

namespace {

struct LoneWorker {
    UcxContext context{Settings{}, Launcher::instance(), true};
    std::vector<unsigned> tasks_run;
    Worker worker{context.handle(), [this](unsigned tasks) { tasks_run.push_back(tasks); }};
};

auto on_other_thread(const auto& action) {
    return std::async(std::launch::async, action).get();
}

} // namespace

TEST_CASE_METHOD(LoneWorker, "A task runs at once, or is left to the lock's holder", "[ucx]") {
    worker.request(Worker::tick);
    CHECK(tasks_run == std::vector<unsigned>{Worker::tick});

    const std::scoped_lock lock(worker);
    on_other_thread([&] { worker.request(Worker::tick), worker.request(Worker::heartbeat); });
    CHECK(on_other_thread([&] { return worker.poll(); }) == Worker::Poll::locked);
    CHECK_FALSE(on_other_thread([&] { return worker.try_arm(); }));
    CHECK(tasks_run.size() == 1);
    worker.run_tasks();
    worker.run_tasks();
    CHECK(tasks_run == std::vector<unsigned>{Worker::tick, Worker::tick | Worker::heartbeat});
}

TEST_CASE_METHOD(LoneWorker, "The watchdog can tell one long hold of the lock from many short ones",
                 "[ucx]") {
    CHECK_FALSE(worker.current_hold());
    std::unique_lock lock(worker);
    const auto first = worker.current_hold();
    CHECK(first);
    CHECK(worker.current_hold() == first);
    lock.unlock();
    lock.lock();
    CHECK(worker.current_hold() != first);
}

TEST_CASE_METHOD(LoneWorker, "Deferred jobs run in order, one at a time and without the lock", "[ucx]") {
    std::string order;
    std::unique_lock lock(worker);
    worker.defer([&] {
        CHECK_FALSE(worker.current_hold());
        CHECK(on_other_thread([&] { return worker.poll(); }) == Worker::Poll::idle);
        order += 'a';
    });
    worker.defer([&] { order += 'b'; });
    lock.unlock();
    CHECK_FALSE(worker.try_arm());
    while (worker.poll() == Worker::Poll::progressed) {
    }
    CHECK(order == "ab");
    CHECK(worker.try_arm());
}
