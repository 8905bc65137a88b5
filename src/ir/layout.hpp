#pragma once

#include "ir/program.hpp"

// Where a running program finds things.
namespace sumac::detail::ir {

/// Where the values of a field lie, counted in values.
struct addressing {
    /// So many elements lie side by side, and the next ones `block` further on.
    std::size_t run = 1;
    std::size_t block = 0;
    std::size_t point = 0, component = 0, variable = 0;
    /// Whether `point` and `component` count rows, whose length comes with the array.
    bool counts_rows = false;

    std::size_t start_of(std::size_t element) const {
        return element / run * block + element % run;
    }
    std::size_t offset_of(std::size_t c, std::size_t p, std::size_t v, std::size_t ld = 0) const {
        return (c * component + p * point) * (counts_rows ? ld : 1) + v * variable;
    }
    /// How many values, or columns, so many elements take.
    std::size_t extent_of(std::size_t elements) const { return (elements + run - 1) / run * block; }
};

/// The preferred layout. With a run of 1 it is element-major, for threads that take neighbouring
/// points; else the elements of a run are the lanes of a vector.
inline addressing blocked(std::size_t points, std::size_t variables, std::size_t components,
                          std::size_t run) {
    const auto values = points * variables * components;
    if (run == 1) return {1, values, 1, variables * points, points};
    return {run, values * run, variables * run, points * variables * run, run};
}

/// For a gathered field, that of its source.
inline addressing addressing_of(const program& p, const field& one, std::size_t preferred_run) {
    if (one.what == field::kind::gathered) return {1, 1, 0, 0, p.stride};
    if (one.layout != array_layout::strided) {
        return blocked(one.points, one.variables, one.components,
                       one.layout == array_layout::preferred ? preferred_run : 1);
    }
    const std::size_t run = one.variables == 1 ? 1 : p.stride;
    return {run, run * one.variables, 1, std::size_t(one.points), run, true};
}

/// In a map's table, where the map is partial.
inline constexpr std::uint32_t no_index = 0xffffffff;
/// In a halo's tables, an index from this on names a ghost: a copy of another rank's values.
inline constexpr std::uint32_t first_ghost = 0x80000000;

/// Each ghost of a step's input is an element to itself, with one point unless the map names whole
/// elements. So a message is one run of memory.
inline addressing ghost_addressing(const program& p, const step& one) {
    const auto& input = p.fields[one.reads.front()];
    const std::size_t planes = input.planes();
    const std::size_t points = p.maps[one.map].options.whole_elements ? input.points : 1;
    return {1, points * planes, planes, std::size_t(input.variables), 1};
}

/// How many entries further on a scatter-add prefetches. Its list of sources has so many to spare.
inline constexpr std::size_t sources_ahead = 192;

/// The places of addresses and sizes in the list of words that a launch is given.
struct slot_list {
    explicit slot_list(const program& p)
        : first_map_(4 * p.fields.size()),
          first_set_(first_map_ + 3 * p.maps.size()),
          first_halo_(first_set_ + p.sets.size()),
          size_(first_halo_ + p.halos) {}

    static std::size_t data(int field) { return 4 * std::size_t(field); }
    /// For a gathered field, that of its indices.
    static std::size_t ld(int field) { return data(field) + 1; }
    static std::size_t indices(int field) { return data(field) + 2; }
    /// Indices from this on are outside a gathered field's source.
    static std::size_t reach(int field) { return data(field) + 3; }
    /// A u32 for each point on the map's `from` side, in the preferred layout.
    std::size_t targets(int map) const { return first_map_ + 3 * std::size_t(map); }
    /// For each point on its `to` side, and one more, where its part of `sources` begins.
    /// The interpreter has no starts, and in `sources` each ghost's target, and then `no_index`.
    std::size_t starts(int map) const { return targets(map) + 1; }
    std::size_t sources(int map) const { return targets(map) + 2; }
    std::size_t count(int set) const { return first_set_ + set; }
    std::size_t ghosts(int halo) const { return first_halo_ + halo; }
    std::size_t size() const { return size_; }

private:
    std::size_t first_map_, first_set_, first_halo_, size_;
};

/// A kernel reports a fault by storing its number, xor this, in the word of its message.
inline constexpr word fault_mark = 0x5a5a5a5a5a5a5a5a;

/// What one launch of a step or of a kernel works on.
struct launch_request {
    const word* slots;
    /// In the program's precision.
    const void* scalars;
    std::size_t first, last;
    /// A word for each message.
    word* faults;
    /// Device memory for arguments that are too many to pass.
    void* spill;
    /// If not null, only so many tiles run, of a kernel that takes a list. It is in the device's
    /// memory, and counts tiles from element 0, which must be `first`.
    const std::uint32_t* listed = nullptr;
    std::size_t listed_tiles = 0;
    /// For a kernel that sends: the table of chain_sends.cuh, for so many of the first tiles.
    const word* sends = nullptr;
    std::size_t sending_tiles = 0;
};

/// The messages of the faults that any step of these kinds may meet.
std::string gathered_fault(const field& gathered);
std::string selector_fault(const program& p, const step& product);

}  // namespace sumac::detail::ir
