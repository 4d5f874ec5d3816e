// The arguments of a remote function, from the caller's expressions to the function's parameters.
#pragma once

#include "calls.hpp"

namespace shmem::detail {

/// A value arrives as a view, or as a copy for a function that does not take the view.
template <class Given>
struct argument {
    using sent = owned_t<Given>;
    using view = view_t<sent>;
    using copy = sent;

    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): it is used within the call
    static const Given& send(const Given& given) noexcept { return given; }
    static view read(calls&, const std::byte*& in) { return unpack<sent>(in); }
    static copy copy_from(view& arrived) { return copy_of<sent>(std::move(arrived)); }
};

/// An array of char could hold text that ends at a NUL, or bytes. Only a string literal leaves no doubt.
template <class Char, std::size_t N>
    requires std::same_as<std::remove_const_t<Char>, char>
struct argument<Char[N]> : argument<std::string> {
    static_assert(std::is_const_v<Char>,
                  "An array of char could be text or bytes. Pass std::string_view(array) for the text up to "
                  "its first NUL, or std::string_view(array, size) for all of it.");

    static std::string_view send(const char (&given)[N]) {
        const std::string_view all(given, N);
        if (all.find('\0') != N - 1) {
            raise<std::invalid_argument>(
                "shmem::rpc: an array of ", N,
                " chars could be text or bytes. Pass std::string_view(array) for the text up to its first "
                "NUL, or std::string_view(array, size) for all of it.");
        }
        return all.substr(0, N - 1);
    }
};

/// A container arrives as a reference to the target's own part of it.
template <class Given>
    requires std::derived_from<Given, distributed>
struct argument<Given> {
    using sent = std::uint64_t;
    using view = Given&;
    using copy = Given&;

    static sent send(const Given& given) { return object_index::id_of(given); }
    static view read(calls& here, const std::byte*& in) {
        return static_cast<Given&>(here.object(unpack<sent>(in)));
    }
    static copy copy_from(view arrived) noexcept { return arrived; }
};

template <class Given>
concept remote_argument = packable<typename argument<std::remove_reference_t<Given>>::sent>;

/// A function with the types of the arguments that travel. `Lead` are those that the target adds before them.
template <class F, class... Args>
struct bound {
    static_assert((remote_argument<Args> && ...),
                  "An argument of a remote function must be packable, a container or a dist_object. A "
                  "pointer inside a type means nothing on another PE: of a std::error_code, send value() or "
                  "message(). For a struct with strings or containers, give it a serialize function and "
                  "include <shmem/cereal.hpp>.");

    template <class... Lead>
    static constexpr bool takes_views = std::invocable<F&, Lead..., typename argument<Args>::view...>;

    template <class... Lead>
    static constexpr bool takes = requires {
        requires takes_views<Lead...> || std::invocable<F&, Lead..., typename argument<Args>::copy...>;
    };

    /// The result owns its contents, since a view would end with the arguments.
    template <class... Lead>
    static auto invoke([[maybe_unused]] calls& here, [[maybe_unused]] const std::byte* in, Lead&&... lead) {
        static_assert(takes<Lead...>, "The remote function cannot be called with these arguments.");
        std::tuple<typename argument<Args>::view...> arrived{
            argument<Args>::read(here, in)...}; // braces keep the order
        return std::apply(
            [&](auto&... view) {
                if constexpr (takes_views<Lead...>) {
                    return call(std::forward<Lead>(lead)...,
                                std::forward<typename argument<Args>::view>(view)...);
                } else {
                    return call(std::forward<Lead>(lead)..., argument<Args>::copy_from(view)...);
                }
            },
            arrived);
    }

private:
    template <class... All>
    static auto call(All&&... all) {
        F f{};
        using returned = std::decay_t<std::invoke_result_t<F&, All...>>;
        if constexpr (std::is_same_v<returned, owned_t<returned>>) {
            return f(std::forward<All>(all)...);
        } else {
            return copy_of<owned_t<returned>>(f(std::forward<All>(all)...));
        }
    }
};

} // namespace shmem::detail
