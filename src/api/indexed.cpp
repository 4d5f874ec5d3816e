#include "rma/indexed.hpp"
#include "api/define.hpp"

#include <shmem/extensions/indexed.h>

namespace isoshmem::api {
namespace {

/// The arguments of an indexed routine, without their type.
struct IndexedCall {
    Operation::Kind kind;
    const void* dest;
    const void* source;
    const int* pes;
    const std::size_t* indices;
    Blocks elements;
    bool in_bytes = false; ///< the indices are offsets
    AtomicKind atomic_kind = AtomicKind::add;

    bool gets() const { return kind == Operation::Kind::get; }
    std::size_t unit() const { return in_bytes ? 1 : elements.size; }
    const char* remote_name() const { return gets() ? "source" : "dest"; }
    const char* indices_name() const { return in_bytes ? "offsets" : "indices"; }
};

/// Checks element i, and gives its place.
Location locate_element(const Context& context, const IndexedCall& call, std::size_t i) {
    if (!context.pes().has_rank(call.pes[i])) {
        fail("pes[{}] is {}, which is out of range. Use a number from 0 to {}.", i, call.pes[i],
             context.pes().size() - 1);
    }
    const Segments& segments = context.segments();
    const int pe = context.pes().pe(call.pes[i]);
    const void* const base = call.gets() ? call.source : call.dest;
    const Access access = call.gets() ? Access::read : Access::write;
    const Location start = call.kind == Operation::Kind::atomic
                               ? segments.locate_word("dest", base, call.elements.size, pe)
                               : segments.locate(call.remote_name(), base, 1, access, pe);
    if (call.indices[i] >= max_segment_size / call.unit() ||
        !segments.find(base, call.indices[i] * call.unit() + call.elements.size, access, pe)) {
        fail("{}[{}] is {}, which lies past the symmetric memory of {} {} on PE {}. Check it; was it "
             "negative?",
             call.indices_name(), i, call.indices[i], call.remote_name(), base, pe);
    }
    return start + call.indices[i] * call.unit();
}

/// Checks all elements, and gives the place of the symmetric array.
Location locate_array(const Context& context, const IndexedCall& call) {
    const Location base = locate_element(context, call, 0) + -(call.indices[0] * call.unit());
    // Outside a window all PEs have the same bounds, so the greatest of each stands for all.
    std::size_t last = 0;
    unsigned last_pe = 0;
    for (std::size_t i = 0; i < call.elements.count; ++i) {
        last = std::max(last, call.indices[i]);
        last_pe = std::max(last_pe, static_cast<unsigned>(call.pes[i]));
    }
    const std::size_t room = context.segments().local(base.segment).size() - base.offset - call.elements.size;
    if (is_window(base.segment) || last > room / call.unit() ||
        !context.pes().has_rank(static_cast<int>(last_pe))) {
        for (std::size_t i = 1; i < call.elements.count; ++i) {
            locate_element(context, call, i);
        }
    }
    return base;
}

void show_one_by_one(Context& context, const IndexedCall& call, const IndexedTransfer& all) {
    for (std::size_t i = 0; i < all.elements.count; ++i) {
        const Transfer element = all.at(context, i);
        const Mode mode = call.kind == Operation::Kind::put ? Mode::blocking : Mode::non_blocking;
        const auto describe = [&] {
            return call.kind == Operation::Kind::atomic
                       ? Operation::of(mode, atomic_with(call.atomic_kind, element))
                       : Operation::of(call.kind, mode, element);
        };
        if (!is_put_off(context, describe)) {
            const IndexedTransfer one{all.base,        all.unit,      all.pes + i,
                                      all.indices + i, element.local, {element.size, 1}};
            call.kind == Operation::Kind::atomic ? atomic_indexed(context, call.atomic_kind, one)
                                                 : (call.gets() ? get_indexed : put_indexed)(context, one);
        }
    }
}

[[gnu::noinline]] void checked_indexed(shmem_ctx_t ctx, const IndexedCall& call) {
    scoped([&] {
        Context& context = context_of(ctx);
        if (byte_count(call.elements.count, call.elements.size) == 0) {
            return;
        }
        const char* const local_name = call.gets() ? "dest" : "source";
        std::byte* const local =
            on_host(local_name, local_buffer(local_name, call.gets() ? call.dest : call.source));
        required("pes", call.pes);
        required(call.indices_name(), call.indices);
        const IndexedTransfer all{
            locate_array(context, call), call.unit(), call.pes, call.indices, local, call.elements};
        if (context.observer() != nullptr) {
            show_one_by_one(context, call, all);
        } else if (call.kind == Operation::Kind::atomic) {
            atomic_indexed(context, call.atomic_kind, all);
        } else {
            (call.gets() ? get_indexed : put_indexed)(context, all);
        }
        if (call.gets()) {
            context.complete_indirect_operations();
        }
    });
}

template <Operation::Kind kind, class T>
void typed_indexed(shmem_ctx_t ctx, T* dest, const T* source, const int* pes, const std::size_t* indices,
                   std::size_t nelems) {
    checked_indexed(ctx, {kind,
                          dest,
                          source,
                          pes,
                          indices,
                          {sizeof(T), nelems},
                          false,
                          std::is_integral_v<T> ? AtomicKind::add : AtomicKind::float_add});
}

template <Operation::Kind kind>
void untyped_indexed(shmem_ctx_t ctx, void* dest, const void* source, std::size_t size, const int* pes,
                     const std::size_t* offsets, std::size_t nelems) {
    checked_indexed(ctx, {kind, dest, source, pes, offsets, {size, nelems}, true});
}

// clang-format off
template <class T> constexpr auto shmem_get_indexed = typed_indexed<Operation::Kind::get, T>;
template <class T> constexpr auto shmem_put_indexed = typed_indexed<Operation::Kind::put, T>;
template <class T> constexpr auto shmem_atomic_add_indexed = typed_indexed<Operation::Kind::atomic, T>;
template <class> constexpr auto shmem_getmem_indexed = untyped_indexed<Operation::Kind::get>;
template <class> constexpr auto shmem_putmem_indexed = untyped_indexed<Operation::Kind::put>;
// clang-format on

} // namespace
} // namespace isoshmem::api

ISOSHMEM_INDEXED_TABLE(ISOSHMEM_DEFINE_EXTENSION_WITH_CTX)
