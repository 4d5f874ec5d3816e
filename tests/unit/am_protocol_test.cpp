#include "base/settings.hpp"
#include "harness/catch.hpp"
#include "routes/protocol.hpp"

#include <algorithm>
#include <random>

using namespace isoshmem;
using namespace isoshmem::am;

namespace {

using Buffer = std::vector<std::byte>;

/// A PE's segments in one buffer, with margins between them that nothing may touch.
struct Target {
    static constexpr std::size_t size = 8 * kib;
    static constexpr std::byte margin_byte{0xa5};

    static constexpr std::array writable{Segment::heap, Segment::statics, Segment::local,
                                         Segment::first_window};

    static constexpr Segment relocated = Segment::first_image_range;
    static constexpr auto constants = static_cast<Segment>(index_of(relocated) + 1);

    static std::size_t start_of(Segment segment) {
        return (2 * std::min(index_of(segment), index_of(constants) + 1) + 1) * size;
    }

    Target() {
        for (const Segment segment : {Segment::heap, Segment::statics, Segment::local, Segment::control}) {
            segments.set_local(segment, {&memory[start_of(segment)], size});
        }
        image = {{ImageRange::Kind::relocated, {&memory[start_of(relocated)], size}},
                 {ImageRange::Kind::constant, {&memory[start_of(constants)], size}}};
        segments.set_image_ranges(image);
        segments.windows().claim(Segment::first_window, {&memory[start_of(Segment::first_window)], size});
        for (const Segment segment : writable) {
            std::ranges::fill(segments.local(segment), std::byte{0});
        }
        new (segments.local(accumulate_lock_location)) SpinLock;
    }

    /// Nothing if the request is refused.
    std::optional<Buffer> serve(Bytes records) const {
        const Buffer exact(records.begin(), records.end()); // so that a sanitizer sees any read past its end
        const std::optional<Plan> plan = inspect(exact, std::nullopt, segments);
        if (!plan) {
            return std::nullopt;
        }
        Buffer results(plan->result_size);
        execute(exact, segments, results.data());
        return results;
    }

    /// The margins, and the segments that the network may not write.
    bool rest_is_untouched() const {
        static const Buffer pristine = Target().memory;
        const auto same = [&](std::size_t begin, std::size_t end) {
            return std::memcmp(&memory[begin], &pristine[begin], end - begin) == 0;
        };
        std::size_t from = 0;
        for (const Segment segment : writable) {
            if (!same(std::exchange(from, start_of(segment) + size), start_of(segment))) {
                return false;
            }
        }
        return same(from, memory.size());
    }

    Buffer memory = Buffer(start_of(Segment::first_window) + 2 * size, margin_byte);
    std::vector<ImageRange> image;
    Segments segments;
};

/// Writes random valid records, and does to a model what they should do.
class Author {
public:
    explicit Author(unsigned seed) : random_(seed) {}

    std::size_t below(std::size_t limit) { return random_() % limit; }

    Bytes compose(Buffer& model, Buffer& results) {
        Encoder encoder(buffer_);
        for (std::size_t count = 1 + below(12); count > 0; --count) {
            const Location at{Target::writable.at(below(Target::writable.size())), 2 * kib + below(4 * kib)};
            std::byte* const segment = &model[Target::start_of(at.segment)];
            if (below(3) == 0) {
                add_atomic(encoder, at, segment, results);
            } else {
                add_transfer(encoder, at, segment, results);
            }
        }
        return encoder.written();
    }

private:
    void add_transfer(Encoder& encoder, Location at, std::byte* segment, Buffer& results) {
        const bool strided = below(2) == 0;
        const Blocks blocks{1 + below(below(2) == 0 ? 8 : 40), strided ? 1 + below(9) : 1};
        const auto stride = static_cast<std::ptrdiff_t>(blocks.size + below(50)) * (below(2) == 0 ? 1 : -1);
        const bool puts = below(2) == 0;
        Buffer payload(blocks.bytes());
        for (std::size_t i = 0; i < payload.size(); ++i) {
            std::byte& byte =
                (segment + at.offset + i % blocks.size)[std::ptrdiff_t(i / blocks.size) * stride];
            if (puts) {
                byte = payload[i] = static_cast<std::byte>(random_());
            } else {
                results.push_back(byte);
            }
        }
        if (puts && strided) {
            encoder.put_strided(at, stride, payload.data(), static_cast<std::ptrdiff_t>(blocks.size), blocks);
        } else if (puts) {
            encoder.put(at, payload.data(), blocks.size);
        } else if (strided) {
            encoder.get_strided(at, stride, blocks);
        } else {
            encoder.get(at, blocks.size);
        }
    }

    void add_atomic(Encoder& encoder, Location at, std::byte* segment, Buffer& results) {
        const auto width = static_cast<std::uint8_t>(below(2) == 0 ? 4 : 8);
        at.offset = round_down(at.offset, width);
        const AtomicOp op{static_cast<AtomicKind>(below(7)), width, random_(), 0};
        const bool fetches = below(2) == 0;
        encoder.atomic(at, op, fetches);
        results.resize(results.size() + (fetches ? width : 0));
        apply_atomic(op, segment + at.offset, fetches ? &results[results.size() - width] : nullptr);
    }

    std::mt19937_64 random_;
    Buffer buffer_ = Buffer(8 * kib);
};

bool accepts(const std::function<void(Encoder&)>& write,
             std::optional<std::size_t> bulk_size = std::nullopt) {
    static const Target target;
    Buffer buffer(kib);
    Encoder encoder(buffer);
    write(encoder);
    return inspect(encoder.written(), bulk_size, target.segments).has_value();
}

} // namespace

TEST_CASE("random batches do what a model does", "[am_protocol]") {
    const Target target;
    Buffer model = target.memory;
    Author author(1);
    for (int batch = 0; batch < 1000; ++batch) {
        CAPTURE(batch);
        Buffer results;
        const Bytes records = author.compose(model, results);
        REQUIRE((target.serve(records) == results));
        REQUIRE(std::memcmp(target.memory.data(), model.data(), model.size()) == 0);
    }
}

TEST_CASE("a damaged batch stays within the segments, or touches nothing", "[am_protocol]") {
    const Target target;
    Buffer ignored_model = target.memory;
    Author author(2);
    int refused = 0;
    constexpr int batches = 20000;
    Buffer before(target.memory.size());
    for (int batch = 0; batch < batches; ++batch) {
        Buffer ignored_results;
        const Bytes valid = author.compose(ignored_model, ignored_results);
        Buffer records(valid.begin(), valid.end());
        if (author.below(4) == 0) {
            records.resize(author.below(records.size()));
        } else {
            for (std::size_t flips = 1 + author.below(3); flips > 0; --flips) {
                records[author.below(records.size())] ^= static_cast<std::byte>(1U << author.below(8));
            }
        }
        std::memcpy(before.data(), target.memory.data(), before.size());
        CAPTURE(batch);
        if (!target.serve(records)) {
            ++refused;
            REQUIRE(std::memcmp(before.data(), target.memory.data(), before.size()) == 0);
        }
        REQUIRE(target.rest_is_untouched());
    }
    // Both outcomes must have been tried.
    CHECK(refused > batches / 10);
    CHECK(refused < batches - batches / 10);
}

TEST_CASE("a small value takes one word, and every value arrives whole", "[am_protocol]") {
    constexpr std::int64_t limit = 1 << 24;
    const std::int64_t value =
        GENERATE_COPY(values<std::int64_t>({0, 1, -1, limit - 1, limit, -limit, -limit - 1, INT64_MIN}));
    CAPTURE(value);
    const Target target;
    Buffer buffer(kib);
    Encoder encoder(buffer);
    const auto low_half = static_cast<std::uint32_t>(value);
    encoder.put({Segment::heap, 0}, &value, 8);
    CHECK(encoder.written().size() == (value >= -limit && value < limit ? 8 : 16));
    encoder.put({Segment::heap, 8}, &low_half, 4);
    for (int times = 0; times < 3; ++times) {
        encoder.atomic({Segment::heap, 16}, {AtomicKind::add, 8, static_cast<std::uint64_t>(value)}, false);
    }
    encoder.atomic({Segment::heap, 24}, {AtomicKind::add, 4, low_half}, false);
    REQUIRE(target.serve(encoder.written()));

    std::array<std::uint64_t, 4> words{};
    std::memcpy(&words, target.segments.local(Segment::heap).data(), sizeof words);
    const auto whole = static_cast<std::uint64_t>(value);
    CHECK(words == std::array<std::uint64_t, 4>{whole, low_half, 3 * whole, low_half});
}

TEST_CASE("one bad record spoils a run of like ones", "[am_protocol]") {
    const std::uint64_t operand = GENERATE(1UL, 1UL << 40);
    const auto run_with = [&](std::size_t offset) {
        return accepts([&](Encoder& to) {
            for (const std::size_t each : {std::size_t{0}, offset, std::size_t{8}}) {
                to.atomic({Segment::heap, each}, {AtomicKind::add, 8, operand}, false);
            }
        });
    };
    CHECK(run_with(Target::size - 8));
    CHECK_FALSE(run_with(Target::size));
    CHECK_FALSE(run_with(4));
    CHECK_FALSE(run_with(std::size_t{1} << 32));
}

TEST_CASE("the edges of a segment are exact", "[am_protocol]") {
    constexpr std::size_t size = Target::size;
    const auto get = [](Location at, std::size_t bytes) {
        return accepts([&](Encoder& to) { to.get(at, bytes); });
    };
    CHECK(get({Segment::heap, 0}, size));
    CHECK_FALSE(get({Segment::heap, 1}, size));
    CHECK_FALSE(get({Segment::heap, 8}, SIZE_MAX - 4));
    CHECK_FALSE(get({Target::constants, 0}, 1));
    CHECK(get({Target::relocated, 0}, size));
    CHECK_FALSE(accepts([](Encoder& to) { to.put({Target::relocated, 0}, "x", 1); }));
    CHECK(get({WindowTable::segment_of(0), 0}, size));
    CHECK_FALSE(get({WindowTable::segment_of(0), 1}, size));
    CHECK_FALSE(get({WindowTable::segment_of(1), 0}, 1));
    CHECK_FALSE(get({static_cast<Segment>(0x1fff), 0}, 1));

    const auto get_strided = [](std::size_t offset, std::ptrdiff_t stride, Blocks blocks) {
        return accepts([&](Encoder& to) { to.get_strided({Segment::heap, offset}, stride, blocks); });
    };
    CHECK(get_strided(16, -8, {8, 3}));
    CHECK_FALSE(get_strided(15, -8, {8, 3}));
    CHECK_FALSE(get_strided(0, PTRDIFF_MIN, {8, 3}));
    CHECK_FALSE(get_strided(0, 0, {8, 0}));
    CHECK_FALSE(get_strided(0, 0, {size, max_am_batch_size}));
}

TEST_CASE("the library's flags can be read but not written", "[am_protocol]") {
    const Location flags{Segment::control, 0};
    const std::uint64_t word = 0;
    CHECK(accepts([&](Encoder& to) { to.get(flags, 8); }));
    CHECK_FALSE(accepts([&](Encoder& to) { to.put(flags, &word, 8); }));
    CHECK_FALSE(accepts([&](Encoder& to) { to.atomic(flags, {AtomicKind::add, 8}, false); }));
}

TEST_CASE("the device heap is reached only through its copier", "[am_protocol]") {
    struct Copier final : device::Copier {
        void start(std::byte*, std::ptrdiff_t, const std::byte*, std::ptrdiff_t, Blocks blocks) override {
            unfinished += blocks.bytes();
        }
        void finish() override { finished += std::exchange(unfinished, 0); }

        std::size_t unfinished = 0;
        std::size_t finished = 0;
    } copier;
    Target target;
    const DeviceSegment heap{{&target.memory[Target::start_of(Segment::device)], 64},
                             &copier,
                             {PeRange(Progression{0, 1, 1}), true, {}}};
    const Location last_word{Segment::device, 56};
    const auto is_served = [&](const auto& write) {
        Buffer buffer(100);
        Encoder encoder(buffer);
        write(encoder);
        return target.serve(encoder.written()).has_value();
    };
    CHECK_FALSE(is_served([&](Encoder& request) { request.get({Segment::device, 0}, 0); }));
    target.segments.set_device(&heap);
    CHECK(is_served([&](Encoder& request) { request.put(last_word, "12345678", 8, {}); }));
    CHECK(is_served([&](Encoder& request) { request.get_strided(last_word, -8, {4, 8}); }));
    CHECK_FALSE(is_served([&](Encoder& request) { request.get(last_word, 9); }));
    CHECK_FALSE(is_served([&](Encoder& request) { request.put_word(last_word, "12345678", 8, {}); }));
    CHECK_FALSE(
        is_served([&](Encoder& request) { request.atomic(last_word, {AtomicKind::add, 8, 1}, false); }));
    CHECK_FALSE(
        is_served([&](Encoder& request) { request.atomic(last_word, {AtomicKind::add, 8, 1}, true); }));
    CHECK(copier.finished == 8 + 32);
    CHECK(target.rest_is_untouched());
}

TEST_CASE("an atomic is aligned, and 4 or 8 bytes wide", "[am_protocol]") {
    CHECK(accepts([](Encoder& to) { to.atomic({Segment::heap, 4}, {AtomicKind::add, 4}, false); }));
    CHECK_FALSE(accepts([](Encoder& to) { to.atomic({Segment::heap, 4}, {AtomicKind::add, 8}, false); }));
    CHECK_FALSE(accepts([](Encoder& to) { to.atomic({Segment::heap, 4}, {AtomicKind::add, 2}, false); }));
}

TEST_CASE("a bulk put comes first, with exactly its payload", "[am_protocol]") {
    const auto bulk = [](Encoder& to) { to.bulk_put({Segment::heap, 0}, 100); };
    const auto get = [](Encoder& to) { to.get({Segment::heap, 0}, 8); };
    CHECK(accepts(bulk, 100));
    CHECK_FALSE(accepts(bulk, 101));
    CHECK_FALSE(accepts(bulk));
    CHECK_FALSE(accepts(get, 100));
    CHECK_FALSE(accepts([&](Encoder& to) { get(to), bulk(to); }, 100));
}

TEST_CASE("a header counts only if it is whole, and from a PE of this job", "[am_protocol]") {
    const auto valid = [](Header header, std::size_t size = sizeof(Header)) {
        return read_header(std::as_bytes(std::span(&header, 1)).first(size), 42, 4).has_value();
    };
    CHECK(valid({42, 1, 3, 0, {}, 0}));
    CHECK_FALSE(valid({43, 1, 3, 0, {}, 0}));
    CHECK_FALSE(valid({42, 1, 4, 0, {}, 0}));
    CHECK_FALSE(valid({42, 1, -1, 0, {}, 0}));
    CHECK_FALSE(valid({42, 1, 3, 0, {}, 0}, sizeof(Header) - 1));
}
