// Remote calls on the elements of an array.
#pragma once

#include "../../containers/distribution.hpp"
#include "../core/access.hpp"
#include "arguments.hpp"
#include "replies.hpp"

namespace shmem::detail {

template <class Array>
struct element_calls {
    using T = typename Array::value_type;

    template <class F, class... Args>
    static auto visit(const Array& array, partition::place place, F, Args&... args) {
        using visitor = element_server<bound<F, Args...>>;
        return send_call<visitor, typename visitor::result, std::uint64_t, std::size_t,
                         typename argument<Args>::sent...>(calls::to(array.team(), place.pe),
                                                           object_index::id_of(array), place.offset,
                                                           argument<Args>::send(args)...);
    }

    static future<T> get(const Array& array, partition::place place) {
        return visit(array, place, copy_element{});
    }

private:
    struct copy_element {
        T operator()(const T& element) const { return element; }
    };

    template <class Function>
    static auto invoke(calls& here, const std::byte* in, Array& array, std::size_t offset, T& element) {
        if constexpr (Function::template takes<T&> || !requires { array.global_index(offset); }) {
            return Function::invoke(here, in, element);
        } else {
            return Function::invoke(here, in, array.global_index(offset), element);
        }
    }

    template <class Function>
    struct element_server {
        using result = visit_result<decltype(invoke<Function>(
            std::declval<calls&>(), nullptr, std::declval<Array&>(), 0, std::declval<T&>()))>;

        static void serve(calls& here, arrivals& rest) {
            auto& array = static_cast<Array&>(here.object(rest.first_word()));
            const std::span<T> elements = access::elements_of(array);
            rest.take_run([&](arrivals::call call) {
                const auto number = unpack<reply_number<result>>(call.fields);
                const auto offset = unpack<std::size_t>(call.fields);
                if (offset >= elements.size()) {
                    shmem::abort("shmem::rpc: a visit lies outside its array. Memory has been overwritten.");
                }
                reply<result>::answer(here, call.from, number, [&] {
                    return invoke<Function>(here, call.fields, array, offset, elements[offset]);
                });
            });
        }
    };
};

} // namespace shmem::detail
