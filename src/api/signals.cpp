#include "api/define.hpp"
#include "api/signal_of.hpp"

#include <shmem/signals.h>

namespace isoshmem::api {
namespace {

// Out of line, so that each of the many typed routines is little more than a jump.
template <Mode mode>
[[gnu::noinline]] void checked_put_signal(shmem_ctx_t ctx, void* dest, const void* source, std::size_t size,
                                          std::uint64_t* sig_addr, std::uint64_t value, int sig_op, int pe) {
    scoped([&] {
        Context& context = context_of(ctx);
        pe = context.world_pe(pe);
        const Atomic signal = signal_of(context, sig_addr, value, sig_op, pe);
        Transfer transfer{pe, {}, nullptr, size};
        if (size != 0) {
            transfer.remote = context.segments().locate_data("dest", dest, size, Access::write, pe);
            transfer.local = local_buffer("source", source);
            transfer.memory = memory_kind_of(context.segments(), source);
        }
        if (!is_put_off(context, [&] { return Operation::of(mode, transfer, signal); })) {
            put_signal(context, transfer, signal, mode);
        }
    });
}

template <class T>
void shmem_put_signal(shmem_ctx_t ctx, void* dest, const void* source, std::size_t nelems,
                      auto... signal_and_pe) {
    checked_put_signal<Mode::blocking>(ctx, dest, source, byte_count(nelems, sizeof(T)), signal_and_pe...);
}

template <class T>
void shmem_put_signal_nbi(shmem_ctx_t ctx, void* dest, const void* source, std::size_t nelems,
                          auto... signal_and_pe) {
    checked_put_signal<Mode::non_blocking>(ctx, dest, source, byte_count(nelems, sizeof(T)),
                                           signal_and_pe...);
}

template <class T>
void shmem_signal_set(shmem_ctx_t ctx, T* sig_addr, T signal, int pe) {
    checked_put_signal<Mode::blocking>(ctx, nullptr, nullptr, 0, sig_addr, signal, SHMEM_SIGNAL_SET, pe);
}

template <class T>
void shmem_signal_add(shmem_ctx_t ctx, T* sig_addr, T signal, int pe) {
    checked_put_signal<Mode::blocking>(ctx, nullptr, nullptr, 0, sig_addr, signal, SHMEM_SIGNAL_ADD, pe);
}

} // namespace
} // namespace isoshmem::api

ISOSHMEM_SIGNAL_TABLE(ISOSHMEM_DEFINE_WITH_CTX)
