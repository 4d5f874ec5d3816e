#include "api/define.hpp"
#include "api/strides.hpp"

#include <shmem/rma.h>

namespace isoshmem::api {
namespace {

using Kind = Operation::Kind;

// These stay out of line, so that each of the many typed routines is little more than a jump.

template <Mode mode, Buffer buffer = Buffer::programs>
[[gnu::noinline]] void checked_put(shmem_ctx_t ctx, void* dest, const void* source, std::size_t size,
                                   int pe) {
    Context& context = context_of(ctx);
    pe = context.world_pe(pe);
    if (size != 0) {
        const Location to = context.segments().locate_data("dest", dest, size, Access::write, pe);
        not_null("source", source);
        if (!is_intercepted(
                context, [&] { return Operation::transfer(Kind::put, mode, pe, to, source, size); },
                buffer)) {
            put(context, to, source, size, pe, mode);
        }
    }
}

template <class Word>
[[gnu::noinline]] void checked_put_word(shmem_ctx_t ctx, void* dest, Word value, int pe) {
    Context& context = context_of(ctx);
    if (examines_operations()) [[unlikely]] {
        const Word copy = value; // so that only this path needs the value in memory
        return checked_put<Mode::blocking, Buffer::ours>(ctx, dest, &copy, sizeof copy, pe);
    }
    pe = context.world_pe(pe);
    put_value(context, context.segments().locate("dest", dest, sizeof value, Access::write, pe), value, pe);
}

template <Mode mode, Buffer buffer = Buffer::programs>
[[gnu::noinline]] void checked_get(shmem_ctx_t ctx, void* dest, const void* source, std::size_t size,
                                   int pe) {
    Context& context = context_of(ctx);
    pe = context.world_pe(pe);
    if (size != 0) {
        const Location from = context.segments().locate_data("source", source, size, Access::read, pe);
        not_null("dest", dest);
        if (!is_intercepted(
                context, [&] { return Operation::transfer(Kind::get, mode, pe, from, dest, size); },
                buffer)) {
            get(context, dest, from, size, pe, mode);
        }
    }
}

struct Shape {
    std::size_t element_size;
    std::ptrdiff_t dst;
    std::ptrdiff_t sst;
    std::size_t block_length;
    std::size_t block_count;

    Blocks blocks() const {
        const std::size_t block_size = byte_count(block_length, element_size);
        byte_count(block_count, block_size);
        return {block_size, block_count};
    }
};

[[gnu::noinline]] void strided_put(shmem_ctx_t ctx, void* dest, const void* source, const Shape& shape,
                                   int pe) {
    Context& context = context_of(ctx);
    pe = context.world_pe(pe);
    if (const Blocks blocks = shape.blocks(); blocks.bytes() != 0) {
        const auto to = locate_strided(context.segments(), "dest", dest, shape.dst, shape.element_size,
                                       blocks, Access::write, pe);
        const Strided<std::byte*> from{static_cast<std::byte*>(const_cast<void*>(not_null("source", source))),
                                       stride_in_bytes("source", shape.sst, shape.element_size)};
        if (!is_intercepted(context,
                            [&] { return Operation{Kind::put, Mode::blocking, pe, to, from, blocks}; })) {
            put_blocks(context, to, {from.start, from.stride}, blocks, pe);
        }
    }
}

[[gnu::noinline]] void strided_get(shmem_ctx_t ctx, void* dest, const void* source, const Shape& shape,
                                   int pe) {
    Context& context = context_of(ctx);
    pe = context.world_pe(pe);
    if (const Blocks blocks = shape.blocks(); blocks.bytes() != 0) {
        const auto from = locate_strided(context.segments(), "source", source, shape.sst, shape.element_size,
                                         blocks, Access::read, pe);
        const Strided<std::byte*> to{static_cast<std::byte*>(not_null("dest", dest)),
                                     stride_in_bytes("dest", shape.dst, shape.element_size)};
        if (!is_intercepted(context,
                            [&] { return Operation{Kind::get, Mode::blocking, pe, from, to, blocks}; })) {
            get_blocks(context, to, from, blocks, pe, Mode::blocking);
        }
    }
}

template <class T>
void shmem_p(shmem_ctx_t ctx, T* dest, T value, int pe) {
    if constexpr (sizeof value <= sizeof(std::uint64_t)) {
        checked_put_word(ctx, dest, value, pe);
    } else {
        checked_put<Mode::blocking, Buffer::ours>(ctx, dest, &value, sizeof value, pe);
    }
}

template <class T>
T shmem_g(shmem_ctx_t ctx, const T* source, int pe) {
    T value{};
    checked_get<Mode::blocking, Buffer::ours>(ctx, &value, source, sizeof value, pe);
    return value;
}

template <class T>
void shmem_put(shmem_ctx_t ctx, void* dest, const void* source, std::size_t nelems, int pe) {
    checked_put<Mode::blocking>(ctx, dest, source, byte_count(nelems, sizeof(T)), pe);
}

template <class T>
void shmem_put_nbi(shmem_ctx_t ctx, void* dest, const void* source, std::size_t nelems, int pe) {
    checked_put<Mode::non_blocking>(ctx, dest, source, byte_count(nelems, sizeof(T)), pe);
}

template <class T>
void shmem_get(shmem_ctx_t ctx, void* dest, const void* source, std::size_t nelems, int pe) {
    checked_get<Mode::blocking>(ctx, dest, source, byte_count(nelems, sizeof(T)), pe);
}

template <class T>
void shmem_get_nbi(shmem_ctx_t ctx, void* dest, const void* source, std::size_t nelems, int pe) {
    checked_get<Mode::non_blocking>(ctx, dest, source, byte_count(nelems, sizeof(T)), pe);
}

template <class T>
void shmem_ibput(shmem_ctx_t ctx, void* dest, const void* source, std::ptrdiff_t dst, std::ptrdiff_t sst,
                 std::size_t bsize, std::size_t nblocks, int pe) {
    strided_put(ctx, dest, source, {sizeof(T), dst, sst, bsize, nblocks}, pe);
}

template <class T>
void shmem_ibget(shmem_ctx_t ctx, void* dest, const void* source, std::ptrdiff_t dst, std::ptrdiff_t sst,
                 std::size_t bsize, std::size_t nblocks, int pe) {
    strided_get(ctx, dest, source, {sizeof(T), dst, sst, bsize, nblocks}, pe);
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

} // namespace
} // namespace isoshmem::api

ISOSHMEM_RMA_TABLE(ISOSHMEM_DEFINE_WITH_CTX)
