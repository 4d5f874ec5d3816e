#include "api/start.hpp"
#include "api/strides.hpp"

#include <shmem/extensions/patches.h>
#include <shmem/rma.h>

namespace isoshmem::api {
namespace {

using Kind = Operation::Kind;

template <Kind kind>
struct Arguments {
    static constexpr const char* remote = kind == Kind::put ? "dest" : "source";
    static constexpr const char* local = kind == Kind::put ? "source" : "dest";
    static constexpr Access access = kind == Kind::put ? Access::write : Access::read;
};

/// One put or get call. With `is_value`, the local buffer holds the value of a p or g, so it needs no check.
template <Kind kind, Mode mode, bool is_value = false>
struct TransferCall {
    static constexpr OperationKind operation = kind == Kind::put ? OperationKind::put : OperationKind::get;

    template <Route route>
    [[gnu::always_inline]] static bool try_start(Context& context, int pe, const void* remote,
                                                 const void* local, std::size_t size) {
        return size != 0 && (is_value || (local != nullptr && !device::is_recognising())) &&
               context.segments().try_locate(remote, size, [&](Location at) __attribute__((always_inline)) {
                   Transfer transfer{pe, at, static_cast<std::byte*>(const_cast<void*>(local)), size};
                   return kind == Kind::put ? try_put<route>(context, transfer, mode)
                                            : try_get<route>(context, transfer, mode);
               });
    }

    static Segment check_and_start(Context& context, int pe, const void* remote, const void* local,
                                   std::size_t size) {
        using Names = Arguments<kind>;
        if (size == 0) {
            return Segment::control;
        }
        const Transfer transfer{
            pe, context.segments().locate_data(Names::remote, remote, size, Names::access, pe),
            local_buffer(Names::local, local), size,
            is_value ? MemoryKind::host : memory_kind_of(context.segments(), local)};
        if (!is_put_off(context, [&] { return Operation::of(kind, mode, transfer); })) {
            kind == Kind::put ? put(context, transfer, mode) : get(context, transfer, mode);
        }
        return transfer.remote.segment;
    }
};

/// For p, whose value comes in a register, and g. All types of one size share the code.
template <Kind kind, std::size_t size>
struct ValueCall : TransferCall<kind, Mode::blocking, true> {
    using Base = TransferCall<kind, Mode::blocking, true>;

    static const void* buffer(const std::array<std::byte, size>& value) { return &value; }
    static const void* buffer(void* result) { return result; }

    template <Route route>
    [[gnu::always_inline]] static bool try_start(Context& context, int pe, const void* remote,
                                                 const auto& value) {
        return Base::template try_start<route>(context, pe, remote, buffer(value), size);
    }

    static Segment check_and_start(Context& context, int pe, const void* remote, const auto& value) {
        return Base::check_and_start(context, pe, remote, buffer(value), size);
    }
};

template <Kind kind, Mode mode>
void checked_transfer(shmem_ctx_t ctx, const void* remote, const void* local, std::size_t size, int pe) {
    start<TransferCall<kind, mode>>(ctx, pe, remote, local, size);
}

template <Kind kind>
[[gnu::noinline]] void
checked_strided(shmem_ctx_t ctx, const void* remote, const void* local, std::ptrdiff_t remote_stride,
                std::ptrdiff_t local_stride, std::size_t element_size, std::size_t block_length,
                std::size_t block_count, int pe, Mode mode = Mode::blocking, Scale scale = {}) {
    using Names = Arguments<kind>;
    scoped([&] {
        Context& context = context_of(ctx);
        pe = context.world_pe(pe);
        const Blocks blocks{byte_count(block_length, element_size), block_count};
        if (byte_count(blocks.count, blocks.size) == 0) {
            return;
        }
        const StridedTransfer transfer{
            pe,
            locate_strided(context.segments(), Names::remote, remote, remote_stride, element_size, blocks,
                           Names::access, pe),
            {local_buffer(Names::local, local), stride_in_bytes(Names::local, local_stride, element_size)},
            blocks,
            memory_kind_of(context.segments(), local),
            nullptr,
            scale};
        if (scale) {
            context.segments().locate_word("dest", remote, element_size, pe);
            on_host("source", local);
        }
        if (!is_put_off(context, [&] { return Operation{kind, mode, transfer}; })) {
            (kind == Kind::put ? put_strided : get_strided)(context, transfer, mode);
        }
    });
}

template <class T>
void shmem_p(shmem_ctx_t ctx, T* dest, T value, int pe) {
    std::array<std::byte, sizeof value> bytes;
    std::memcpy(&bytes, &value, sizeof value);
    start<ValueCall<Kind::put, sizeof value>>(ctx, pe, static_cast<const void*>(dest), bytes);
}

template <class T>
T shmem_g(shmem_ctx_t ctx, const T* source, int pe) {
    T value{};
    start<ValueCall<Kind::get, sizeof value>>(ctx, pe, static_cast<const void*>(source),
                                              static_cast<void*>(&value));
    return value;
}

template <class T>
void shmem_put(shmem_ctx_t ctx, void* dest, const void* source, std::size_t nelems, int pe) {
    checked_transfer<Kind::put, Mode::blocking>(ctx, dest, source, byte_count(nelems, sizeof(T)), pe);
}

template <class T>
void shmem_put_nbi(shmem_ctx_t ctx, void* dest, const void* source, std::size_t nelems, int pe) {
    checked_transfer<Kind::put, Mode::non_blocking>(ctx, dest, source, byte_count(nelems, sizeof(T)), pe);
}

template <class T>
void shmem_get(shmem_ctx_t ctx, void* dest, const void* source, std::size_t nelems, int pe) {
    checked_transfer<Kind::get, Mode::blocking>(ctx, source, dest, byte_count(nelems, sizeof(T)), pe);
}

template <class T>
void shmem_get_nbi(shmem_ctx_t ctx, void* dest, const void* source, std::size_t nelems, int pe) {
    checked_transfer<Kind::get, Mode::non_blocking>(ctx, source, dest, byte_count(nelems, sizeof(T)), pe);
}

template <class T>
void shmem_ibput(shmem_ctx_t ctx, void* dest, const void* source, std::ptrdiff_t dst, std::ptrdiff_t sst,
                 std::size_t bsize, std::size_t nblocks, int pe) {
    checked_strided<Kind::put>(ctx, dest, source, dst, sst, sizeof(T), bsize, nblocks, pe);
}

template <class T>
void shmem_ibget(shmem_ctx_t ctx, void* dest, const void* source, std::ptrdiff_t dst, std::ptrdiff_t sst,
                 std::size_t bsize, std::size_t nblocks, int pe) {
    checked_strided<Kind::get>(ctx, source, dest, sst, dst, sizeof(T), bsize, nblocks, pe);
}

template <class T>
void shmem_iput(shmem_ctx_t ctx, void* dest, const void* source, std::ptrdiff_t dst, std::ptrdiff_t sst,
                std::size_t nelems, int pe) {
    shmem_ibput<T>(ctx, dest, source, dst, sst, 1, nelems, pe);
}

template <class T>
void shmem_iget(shmem_ctx_t ctx, void* dest, const void* source, std::ptrdiff_t dst, std::ptrdiff_t sst,
                std::size_t nelems, int pe) {
    shmem_ibget<T>(ctx, dest, source, dst, sst, 1, nelems, pe);
}

template <class T>
void shmem_ibputmem_nbi(shmem_ctx_t ctx, void* dest, const void* source, std::ptrdiff_t dst,
                        std::ptrdiff_t sst, std::size_t bsize, std::size_t nblocks, int pe) {
    checked_strided<Kind::put>(ctx, dest, source, dst, sst, sizeof(T), bsize, nblocks, pe,
                               Mode::non_blocking);
}

template <class T>
void shmem_ibgetmem_nbi(shmem_ctx_t ctx, void* dest, const void* source, std::ptrdiff_t dst,
                        std::ptrdiff_t sst, std::size_t bsize, std::size_t nblocks, int pe) {
    checked_strided<Kind::get>(ctx, source, dest, sst, dst, sizeof(T), bsize, nblocks, pe,
                               Mode::non_blocking);
}

template <class T>
void shmem_ibaccumulate(shmem_ctx_t ctx, T* dest, const T* source, T scale, std::ptrdiff_t dst,
                        std::ptrdiff_t sst, std::size_t bsize, std::size_t nblocks, int pe) {
    using Word = std::conditional_t<sizeof(T) == sizeof(std::uint32_t), std::uint32_t, std::uint64_t>;
    checked_strided<Kind::put>(ctx, dest, source, dst, sst, sizeof(T), bsize, nblocks, pe, Mode::blocking,
                               {sizeof(T), std::is_floating_point_v<T>, std::bit_cast<Word>(scale)});
}

template <class T>
void shmem_accumulate(shmem_ctx_t ctx, T* dest, const T* source, T scale, std::size_t nelems, int pe) {
    shmem_ibaccumulate(ctx, dest, source, scale, 0, 0, nelems, 1, pe);
}

} // namespace
} // namespace isoshmem::api

ISOSHMEM_RMA_TABLE(ISOSHMEM_DEFINE_WITH_CTX)
ISOSHMEM_PATCHES_TABLE(ISOSHMEM_DEFINE_EXTENSION_WITH_CTX)
