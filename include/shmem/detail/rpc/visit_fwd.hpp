// What a container needs to know of remote calls. They are defined in rpc.hpp, which a program that makes
// none need not compile.
#pragma once

#include "../../core/concepts.hpp"

namespace shmem {

template <class T>
class future;

template <class T>
class sequence_ref;

/// Can run on another PE: a lambda that captures nothing, or an empty function object. What it needs travels
/// as arguments. A pointer to a function is an address, so wrap it in a lambda.
template <class F>
concept remote_function = std::is_empty_v<F> && std::default_initializable<F>;

namespace detail {

template <class Container>
struct element_calls;

template <class Container>
struct key_calls;

} // namespace detail
} // namespace shmem
