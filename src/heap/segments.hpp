// Address translation: from a local address to a segment and an offset, and from those to a peer's mapping.
#pragma once

#include "heap/device_segment.hpp"
#include "heap/executable.hpp"

#include <functional>

namespace isoshmem {

enum class Access { read, write };

class Segments {
public:
    explicit Segments(int my_pe = 0, int n_pes = 1) { set_job(my_pe, n_pes); }

    /// Forgets all mappings.
    void set_job(int my_pe, int n_pes) {
        my_pe_ = my_pe;
        peers_ = std::vector<Peer>(static_cast<std::size_t>(n_pes));
    }

    WindowTable& windows() const { return *windows_; }

    /// Null until the device heap is made. To all else here, unless it says otherwise, that segment is empty
    /// and unmapped, so that no code for host memory can come to touch it.
    const DeviceSegment* device() const { return device_.load(std::memory_order_acquire); }
    void set_device(const DeviceSegment* device) const {
        device_.store(device, std::memory_order_release); // pairs with the acquire above
    }
    std::span<std::byte> device_heap() const {
        const DeviceSegment* const segment = device();
        return segment != nullptr ? segment->own : std::span<std::byte>();
    }

    void set_local(Segment segment, std::span<std::byte> bytes) { local_[index_of(segment)] = bytes; }

    /// The executable's ranges other than Segment::statics. They must outlive this object.
    void set_image_ranges(std::span<const ImageRange> ranges) {
        image_ = ranges.first(std::min(ranges.size(), max_image_ranges));
    }

    void set_mapped(Segment segment, int pe, std::byte* base) { peer(pe).bases[index_of(segment)] = base; }

    /// Until note_mapped, this PE's addresses have nothing behind them, and their first use calls the mapper.
    /// Mapping all peers at once would make start-up quadratic in the PEs of a node.
    void defer_mapping(int pe) { peer(pe).deferred = true; }
    void set_mapper(std::function<void(int pe)> mapper) { mapper_ = std::move(mapper); }

    // The release pairs with the acquire.
    void note_mapped(int pe) { peer(pe).deferred.store(false, std::memory_order_release); }
    bool is_deferred(int pe) const { return peer(pe).deferred.load(std::memory_order_acquire); }

    /// Where pe's copy of a segment is or will be mapped, or null.
    std::byte* base(Segment segment, int pe) const { return peer(pe).bases[index_of(segment)]; }

    /// Records why static data is not symmetric in this job.
    void note_other_executable(int pe) { other_executable_ = pe; }

    /// Empty for a number that is no segment's.
    [[gnu::always_inline]] std::span<std::byte> local(Segment segment) const {
        if (segment < Segment::first_image_range) [[likely]] {
            return local_[index_of(segment)];
        }
        return is_window(segment) ? windows_->local(segment) : image_range(segment).pages;
    }
    [[gnu::always_inline]] std::byte* local(Location location) const {
        return local(location.segment).data() + location.offset;
    }

    /// Whether other PEs may write to it with the CPU.
    bool is_writable(Segment segment) const {
        return segment < Segment::control || is_window(segment) ||
               image_range(segment).kind == ImageRange::Kind::writable;
    }

    /// Whether other PEs ever ask to read it. They read constants from their own copy.
    bool is_readable(Segment segment) const {
        return is_writable(segment) || segment == Segment::control ||
               image_range(segment).kind == ImageRange::Kind::relocated;
    }

    /// As local, for the device heap too.
    std::byte* own(Location location) const {
        return location.segment == Segment::device ? device_heap().data() + location.offset : local(location);
    }

    /// Where pe's copy is mapped here, or null.
    [[gnu::always_inline]] std::byte* mapped(Location location, int pe) const {
        if (location.segment >= Segment::first_image_range) [[unlikely]] {
            if (is_own_copy(location.segment, pe)) {
                return local(location);
            }
            if (location.segment >= Segment::device) {
                return nullptr;
            }
            location = {Segment::statics, image_range(location.segment).file_offset + location.offset};
        }
        std::byte* const start = base(location.segment, pe);
        if (start == nullptr) {
            return nullptr;
        }
        if (is_deferred(pe)) [[unlikely]] {
            mapper_(pe);
        }
        return start + location.offset;
    }

    /// Whether mapped_for_gpu gives an address. It maps nothing.
    bool is_mapped(Segment segment, int pe) const {
        if (segment >= Segment::first_image_range) [[unlikely]] {
            return is_own_copy(segment, pe) ||
                   (segment == Segment::device
                        ? device()->opened.contains(pe)
                        : !is_window(segment) && base(Segment::statics, pe) != nullptr);
        }
        return base(segment, pe) != nullptr;
    }

    /// As mapped, for the device heap too. Only the GPU may follow what that gives.
    std::byte* mapped_for_gpu(Location location, int pe) const;

    /// Where each PE has a segment that was made after init, and its key. Null for any other.
    const Window* parts_of(Segment segment) const {
        return segment < Segment::device    ? nullptr
               : segment == Segment::device ? &device()->peers
                                            : windows_->window(segment);
    }

    /// Whether every PE has given out a key for the segment, if the job uses keys at all.
    bool has_keys(Segment segment) const {
        const Window* const parts = parts_of(segment);
        return parts != nullptr ? !parts->keyless : is_writable(segment);
    }

    /// The address that a place in a window or the device heap has in pe's own process, or an Error.
    std::uintptr_t address_in_window(Location location, std::size_t bytes, int pe) const;

    /// The place that an address stands for, if pe has `bytes` there. Only windows differ between PEs.
    std::optional<Location> find(const void* address, std::size_t bytes, Access access, int pe) const {
        const Segment segment = common_segment_of(address, bytes);
        return is_window(segment) ? find_elsewhere(address, bytes, access, pe) : place_in(segment, address);
    }

    /// As find, but throws an Error that says what the argument called `name` points to instead.
    Location locate(const char* name, const void* address, std::size_t bytes, Access access, int pe) const {
        const Segment segment = common_segment_of(address, bytes);
        if (is_window(segment)) [[unlikely]] {
            return locate_elsewhere(name, address, bytes, access, pe, false);
        }
        return place_in(segment, address);
    }

    // As find and locate, for the routines that also take the device heap.
    std::optional<Location> find_data(const void* address, std::size_t bytes, Access access, int pe) const {
        const std::optional<Location> location = find(address, bytes, access, pe);
        return location ? location : find_on_device(address, bytes, pe);
    }
    Location locate_data(const char* name, const void* address, std::size_t bytes, Access access,
                         int pe) const {
        const Segment segment = common_segment_of(address, bytes);
        if (is_window(segment)) [[unlikely]] {
            return locate_elsewhere(name, address, bytes, access, pe, true);
        }
        return place_in(segment, address);
    }

    /// As locate, for a variable that must also be aligned to its width.
    Location locate_word(const char* name, const void* address, std::size_t width, int pe) const {
        const Location at = locate(name, address, width, Access::write, pe);
        if (((is_window(at.segment) ? address_in_window(at, width, pe) : at.offset) & (width - 1)) != 0)
            [[unlikely]] {
            reject_misaligned(name, address, width, pe);
        }
        return at;
    }

    // The same for this PE's own copy.
    Location locate(const char* name, const void* address, std::size_t bytes, Access access) const {
        return locate(name, address, bytes, access, my_pe_);
    }
    Location locate_data(const char* name, const void* address, std::size_t bytes, Access access) const {
        return locate_data(name, address, bytes, access, my_pe_);
    }
    Location locate_word(const char* name, const void* address, std::size_t width) const {
        return locate_word(name, address, width, my_pe_);
    }

    /// The same, as an address for loads and stores, which a window address is not.
    template <class T>
    T* own_word(const char* name, T* address) const {
        const Location at = locate_word(name, address, sizeof(T));
        return is_window(at.segment) ? reinterpret_cast<T*>(local(at)) : address;
    }

    /// For the fast path: calls `use` with the place, if it is in the heap, static data or the local area.
    [[gnu::always_inline]] bool try_locate(const void* address, std::size_t bytes, const auto& use) const {
        if (covers(local_[index_of(Segment::heap)], address, bytes)) [[likely]] {
            return use(place_in(Segment::heap, address)); // with a constant, which saves loads in a row
        }
        const Segment segment = common_segment_of(address, bytes);
        return !is_window(segment) && use(place_in(segment, address));
    }

    /// Whether the range shares a byte with any segment but a window.
    bool overlaps_fixed_segment(std::span<const std::byte> range) const;

private:
    static constexpr std::size_t max_image_ranges =
        index_of(Segment::device) - index_of(Segment::first_image_range);
    static constexpr ImageRange no_range{};

    struct Peer {
        std::array<std::byte*, index_of(Segment::first_image_range)> bases{};
        std::atomic<bool> deferred = false;
    };

    Peer& peer(int pe) { return peers_[static_cast<std::size_t>(pe)]; }
    const Peer& peer(int pe) const { return peers_[static_cast<std::size_t>(pe)]; }

    /// An empty constant for any number that is not an image range's.
    const ImageRange& image_range(Segment segment) const {
        const std::size_t index = index_of(segment) - index_of(Segment::first_image_range);
        return index < image_.size() ? image_[index] : no_range;
    }

    /// For an image range or a window: whether what this PE has stands for pe's.
    bool is_own_copy(Segment segment, int pe) const {
        return segment != Segment::device &&
               (pe == my_pe_ ||
                (!is_window(segment) && image_range(segment).kind == ImageRange::Kind::constant));
    }

    /// Which of the three usual segments holds the bytes, or else first_window. Not an optional Location,
    /// which GCC stores in pieces and loads whole: that stall takes longer than all the rest of a short put.
    Segment common_segment_of(const void* address, std::size_t bytes) const {
        const auto is_in = [&](Segment segment) { return covers(local_[index_of(segment)], address, bytes); };
        return is_in(Segment::heap)                                         ? Segment::heap
               : is_in(Segment::statics) && !windows_->may_lie_in_statics() ? Segment::statics
               : is_in(Segment::local)                                      ? Segment::local
                                                                            : Segment::first_window;
    }
    Location place_in(Segment fixed, const void* address) const {
        return {fixed, offset_in(local_[index_of(fixed)], address)};
    }

    std::optional<Location> find_elsewhere(const void* address, std::size_t bytes, Access access,
                                           int pe) const;
    std::optional<Location> find_on_device(const void* address, std::size_t bytes, int pe) const;
    Location locate_elsewhere(const char* name, const void* address, std::size_t bytes, Access access, int pe,
                              bool takes_device) const;
    [[noreturn]] void reject(const char* name, const void* address, std::size_t bytes, int pe) const;
    [[noreturn]] static void reject_misaligned(const char* name, const void* address, std::size_t width,
                                               int pe);

    std::array<std::span<std::byte>, index_of(Segment::first_image_range)> local_;
    std::span<const ImageRange> image_;
    int my_pe_ = 0;
    std::unique_ptr<WindowTable> windows_ = std::make_unique<WindowTable>();
    mutable std::atomic<const DeviceSegment*> device_ = nullptr;
    std::vector<Peer> peers_;
    std::function<void(int pe)> mapper_;
    std::optional<int> other_executable_;
};

} // namespace isoshmem
