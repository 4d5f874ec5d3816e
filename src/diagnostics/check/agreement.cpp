#include "diagnostics/check/agreement.hpp"

#include "collectives/collectives.hpp"

namespace isoshmem {
namespace {

struct Arguments {
    std::uint64_t routine; ///< its name has the type and the operator
    std::int64_t count;
    std::int64_t root;
    std::array<std::int64_t, 2> strides;
    std::uint64_t dest;
    std::uint64_t source;

    bool operator==(const Arguments&) const = default;
};

/// One PE's side of a disagreement.
struct Account {
    int pe;
    std::array<char, 400> text;
};

struct Accounts {
    std::array<Account, 2> sides{{{-1, {}}, {-1, {}}}};

    static Accounts merged(const Accounts& left, const Accounts& right) {
        return {{left.sides[0].pe >= 0 ? left.sides[0] : right.sides[0],
                 left.sides[1].pe >= 0 ? left.sides[1] : right.sides[1]}};
    }
};

/// The members' arguments, and the element types of those that have come through the C++ layer.
struct Polls {
    Poll<Arguments> arguments;
    Poll<std::uint64_t> types; ///< 0 is a member that cannot tell, and agrees with any

    static Polls merged(const Polls& left, const Polls& right) {
        return {Poll<Arguments>::merged(left.arguments, right.arguments),
                left.types.first == 0    ? right.types
                : right.types.first == 0 ? left.types
                                         : Poll<std::uint64_t>::merged(left.types, right.types)};
    }
};

struct Total {
    std::size_t bytes;

    static Total merged(Total left, Total right) { return {left.bytes + right.bytes}; }
};

std::uint64_t identity_of(const Segments& segments, const void* address, int me) {
    const std::optional<Location> at = segments.find_data(address, 1, Access::read, me);
    return at ? mix_hash(index_of(at->segment), at->offset) : 0;
}

std::string what_differs(const Poll<Arguments>& poll, const CollectiveCall& call,
                         const AllocationLog& blocks) {
    const Arguments& one = poll.first;
    const Arguments& other = poll.dissent;
    if (one.routine != other.routine) {
        return fmt::format("calls {}", current_call.routine);
    }
    return one.root != other.root     ? fmt::format("passes root {}", call.root)
           : one.count != other.count ? fmt::format("passes a count of {}", call.count)
           : one.strides != other.strides
               ? fmt::format("passes strides of {} and {}", call.strides[0], call.strides[1])
           : one.dest != other.dest ? fmt::format("passes as dest {}", blocks.name_of(call.dest.address))
                                    : fmt::format("passes as source {}", blocks.name_of(call.source.address));
}

} // namespace

Task check_agreement(Group& group, CollectiveCall call, CallSite site, const AllocationLog& blocks) {
    const Segments& segments = group.context().segments();
    const int me = group.members().pe(group.rank());
    const bool moves_data = call.source.size != 0 && !call.shares_differ && call.is_standard;
    const Arguments mine{mix_hash(0, call.family != nullptr ? call.family : current_call.routine),
                         call.shares_differ ? 0 : call.count,
                         call.root,
                         call.strides,
                         moves_data || (call.shares_differ && call.is_standard)
                             ? identity_of(segments, call.dest.address, me)
                             : 0,
                         moves_data ? identity_of(segments, call.source.address, me) : 0};
    const std::optional<TypeArgument> type = call.element_size != 0 ? site.element_type() : std::nullopt;
    Polls polls{Poll<Arguments>::of(group, mine),
                Poll<std::uint64_t>::of(group, type ? type->identity | 1 : 0)};
    co_await merge_values(group, Signature::Kind::check, polls);
    const Poll<Arguments>& poll = polls.arguments;
    const bool types_differ = !polls.types.is_unanimous();
    if (poll.is_unanimous() && !types_differ) {
        if (call.shares_differ) {
            Total total{call.source.size};
            co_await merge_values(group, Signature::Kind::check, total);
            if (total.bytes != 0) {
                blocks.check("dest", call.dest.address, total.bytes, me);
            }
        }
        co_return;
    }

    // Only now is it worth looking up names and lines.
    Accounts accounts;
    const int first_pe = types_differ ? polls.types.first_pe : poll.first_pe;
    if (me == first_pe || me == (types_differ ? polls.types.dissenting_pe : poll.dissenting_pe)) {
        Account& account = accounts.sides.at(me == first_pe ? 0 : 1);
        account.pe = me;
        const std::string what = types_differ && type
                                     ? fmt::format("passes elements of type {:.150}", type->name)
                                     : what_differs(poll, call, blocks);
        fmt::format("{} in {}", what, site.describe()).copy(account.text.data(), account.text.size() - 1);
    }
    co_await merge_values(group, Signature::Kind::check, accounts);
    const Account& one = accounts.sides[0];
    const Account& other = accounts.sides[1];

    // Every member says the same, so it does not matter whose line the launcher shows.
    const std::string message = fmt::format(
        "the PEs disagree: PE {} {}, but PE {} {}. All members must make the same collective calls in the "
        "same order.",
        one.pe, one.text.data(), other.pe, other.text.data());
    current_call.site = nullptr;
    abort_job(message);
}

} // namespace isoshmem
