// Fuzzes the am decoder. It must accept exactly the requests that the model does, and do the same with them.
//
// An input is a header and records. The header's sequence number stands for the size of a bulk payload.
#include "fuzz/am_model.hpp"
#include "fuzz/require.hpp"
#include "routes/protocol.hpp"

#include <random>

using namespace isoshmem;
using namespace isoshmem::am;
using namespace isoshmem::test;

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);

namespace {

constexpr std::uint64_t job = 0x0123'4567'89ab'cdef;
constexpr int n_pes = 4;

struct Shape {
    Segment segment;
    std::size_t size;
    std::size_t misalignment = 0;
};

const Segment closed_window = WindowTable::segment_of(3);
// One of each ImageRange::Kind, in its order.
constexpr Segment more_statics = Segment::first_image_range;
constexpr auto relocated = static_cast<Segment>(index_of(more_statics) + 1);
constexpr auto constants = static_cast<Segment>(index_of(more_statics) + 2);
const std::array<Shape, 13> shapes{{{Segment::heap, 5000},
                                    {Segment::statics, 256},
                                    {Segment::local, 64},
                                    {Segment::control, accumulate_lock_location.offset + 8},
                                    {more_statics, 64},
                                    {relocated, 64},
                                    {constants, 64},
                                    {Segment::device, 0},
                                    {WindowTable::segment_of(0), 100},
                                    {WindowTable::segment_of(1), 61, 3},
                                    {WindowTable::segment_of(2), 0},
                                    {closed_window, 0},
                                    {WindowTable::segment_of(WindowTable::capacity - 1), 20, 4}}};

/// Each segment ends where its allocation does, so that AddressSanitizer sees any step beyond it.
class Target {
public:
    Target() {
        for (const auto& [segment, size, misalignment] : shapes) {
            Buffer& storage = storage_.emplace_back(misalignment + (segment == closed_window ? 64 : size));
            const std::span<std::byte> bytes = std::span(storage).subspan(misalignment);
            if (is_window(segment)) {
                segments.windows().claim(segment, bytes);
            } else if (segment < Segment::first_image_range) {
                segments.set_local(segment, bytes);
            } else if (segment != Segment::device) {
                image_.push_back({static_cast<ImageRange::Kind>(image_.size()), bytes});
                segments.set_image_ranges(image_);
            }
            Buffer pattern(size);
            std::ranges::generate(pattern,
                                  [next = index_of(segment)]() mutable { return std::byte(next += 7); });
            if (segment == Segment::control) {
                pattern.at(accumulate_lock_location.offset) = std::byte{0};
            }
            const bool readable = segment != constants && segment != Segment::device;
            pristine_[index_of(segment)] = {pattern, reinterpret_cast<std::uintptr_t>(bytes.data()), readable,
                                            readable && segment != Segment::control && segment != relocated};
        }
        segments.windows().close(closed_window);
    }

    ModelMemory reset() const {
        for (const auto& [number, segment] : pristine_) {
            std::ranges::copy(segment.bytes, segments.local(static_cast<Segment>(number)).begin());
        }
        return pristine_;
    }

    bool is_pristine() const { return equals(pristine_); }

    bool equals(const ModelMemory& model) const {
        return std::ranges::all_of(model, [this](const auto& entry) {
            const Buffer& bytes = entry.second.bytes;
            return bytes.empty() || std::memcmp(segments.local(static_cast<Segment>(entry.first)).data(),
                                                bytes.data(), bytes.size()) == 0;
        });
    }

    Segments segments;

private:
    std::vector<Buffer> storage_;
    std::vector<ImageRange> image_;
    ModelMemory pristine_;
};

void serve(Bytes records, std::optional<std::size_t> bulk_size) {
    static const Target target;
    ModelMemory model = target.reset();
    const std::optional<Buffer> expected = apply_to_model(records, bulk_size, model);
    const std::optional<Plan> plan = inspect(records, bulk_size, target.segments);
    require(target.is_pristine(), "inspect writes nothing");
    require(plan.has_value() == expected.has_value(), "inspect accepts exactly the valid requests");
    if (!plan || !expected) {
        return;
    }
    std::fill_n(plan->bulk_target, bulk_size.value_or(0), bulk_byte);
    Buffer results(plan->result_size);
    execute(records, target.segments, results.data());
    if (std::ranges::any_of(model, [](const auto& entry) { return entry.second.is_uncertain; })) {
        return;
    }
    require(results == *expected, "the results are the model's");
    require(target.equals(model), "the segments are the model's");
    require(plan->result_in_place == nullptr ||
                std::ranges::equal(results, Bytes(plan->result_in_place, plan->result_size)),
            "a result in place is the same as a copied one");
}

// Valid, or close to it: most lie at an edge of their segment.
void write_record(Encoder& encoder, Header& header, std::minstd_rand& random) {
    static const std::array<std::byte, 64> source{std::byte{1}, std::byte{2}, std::byte{3}};
    const Shape& shape = shapes.at(random() % shapes.size());
    const std::size_t margin = random() % 17;
    const Location at{shape.segment, random() % 2 == 0 ? margin : shape.size - std::min(margin, shape.size)};
    const Blocks blocks{1 + random() % 16, 1 + random() % 4};
    const std::ptrdiff_t stride = static_cast<std::ptrdiff_t>(random() % 41) - 20;
    switch (random() % 7) {
    case 0:
        return encoder.put(at, source.data(), random() % 17);
    case 1:
        return encoder.put_strided(at, stride, source.data(), 1, blocks);
    case 2:
        return encoder.get(at, random() % (shape.size + 2));
    case 3:
        return encoder.get_strided(at, stride, blocks);
    case 4:
        header.flags = Header::bulk;
        header.sequence = blocks.size;
        return encoder.bulk_put(at, blocks.size);
    default:
        return encoder.atomic(
            at, {static_cast<AtomicKind>(random() % 9), std::uint8_t(4U << random() % 2), random(), 0},
            random() % 2 == 0);
    }
}

} // namespace

// Blind changes rarely add a record that is in range, so one mutation in four does.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t capacity,
                                               unsigned seed) {
    std::minstd_rand random(seed);
    const std::size_t end = std::max(size / 8 * 8, sizeof(Header));
    if (random() % 4 != 0 || end + Encoder::overhead + 64 > capacity) {
        return LLVMFuzzerMutate(data, size, capacity);
    }
    Header header =
        read_header(std::as_bytes(std::span(data, size)), job, n_pes).value_or(Header{job, 1, 0, 0, {}, 0});
    Encoder encoder(std::as_writable_bytes(std::span(data, capacity)).subspan(end));
    write_record(encoder, header, random);
    std::memcpy(data, &header, sizeof header);
    return end + encoder.written().size();
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const Bytes message = std::as_bytes(std::span(data, size));
    if (const std::optional<Header> header = read_header(message, job, n_pes)) {
        require(std::memcmp(&*header, data, sizeof(Header)) == 0 && header->job == job && header->pe >= 0 &&
                    header->pe < n_pes,
                "a header is the message's, and from a PE of this job");
        serve(message.subspan(sizeof(Header)),
              (header->flags & Header::bulk) != 0 ? std::optional(header->sequence) : std::nullopt);
    }
    return 0;
}
