#pragma once

#include "core/kernel.hpp"
#include "ir/layout.hpp"

#include <algorithm>
#include <optional>

// A kernel takes the elements of a set a tile at a time, and each tile through its phases. The
// tasks of a phase are independent of each other, and so are the items of a task. A GPU gives each
// item of each element to a thread; a CPU loops over the items, with elements in its vectors'
// lanes.
namespace sumac::detail::ir {

/// The choices that the tuner may race.
struct schedule_settings {
    /// In a tile.
    int elements = 1;
    /// In a block.
    int threads = 1;
    /// The most for a thread, which decides how many blocks run at once.
    int registers = 0;
    /// 1 if neighbouring threads, or turns of a loop, take neighbouring elements and not items.
    int across = 0;
    /// How many tiles further on memory is prefetched.
    int ahead = 0;
    /// How products are applied: a `product_policy`.
    int products = 0;

    /// How many blocks have room in a unit's registers. It has four parts, each for whole warps.
    int blocks_in(int unit_registers, int lanes) const {
        return std::max(1, unit_registers / (4 * lanes * registers) * 4 * lanes / threads);
    }

    kernel_spec to_spec() const;
    /// Nothing for another family, or a setting that does not exist.
    static std::optional<schedule_settings> from_spec(const kernel_spec& spec);
    bool operator==(const schedule_settings&) const = default;
};

struct argument {
    enum class kind { pointer, size, scalar };

    kind what;
    /// A slot, or the place of a scalar.
    std::size_t index;
    type element;
    bool is_written = false;
};

struct buffer {
    enum class kind {
        global,
        /// The same memory for every element.
        uniform,
        /// Belongs to a tile, and counts elements from its start.
        scratch,
    };

    kind what;
    std::string name;
    type element;
    /// The pointer; for scratch, the first byte.
    std::size_t origin;
    /// As in `addressing`.
    std::size_t run = 1, block = 0;
    /// Of a strided array, with the argument that has their length.
    std::size_t rows = 1;
    std::size_t ld = 0;
    /// Whether its last run is whole, so that all of a vector can be read.
    bool is_padded = false;
    /// Whether a write adds to what is there, atomically.
    bool is_added_to = false;

    /// The same for buffers that start at one place, as values that replace each other do.
    std::pair<bool, std::size_t> memory() const { return {what == kind::scratch, origin}; }
};

/// The parameters of a task's function.
inline constexpr int item_parameter = 0;
inline constexpr int argument_parameter = 1;

struct task {
    std::string name;
    int items;
    function body;
};

/// A sum of products on a whole tile in scratch, by matrix cores or by an operator's own kernel.
struct tile_product {
    struct operand {
        std::size_t buffer;
        std::size_t row_stride, column_stride;
    };
    struct term {
        std::shared_ptr<const csr_matrix> a;
        operand input;
    };

    std::vector<term> terms;
    operand output;
    /// The tile's elements times their variables.
    int columns;
};

struct phase {
    std::vector<task> tasks;
    std::vector<tile_product> products;
};

/// Its result for group g of the tiles goes to element g of a buffer.
struct accumulator {
    reduction how;
    type element;
    std::size_t buffer;
    std::size_t offset;
};

struct kernel {
    type real;
    schedule_settings settings;
    std::size_t scratch_bytes = 0;
    /// Into how many groups the tiles are divided if there are accumulators.
    std::size_t groups = 0;
    std::vector<argument> arguments;
    std::vector<buffer> buffers;
    std::vector<accumulator> accumulators;
    std::vector<phase> phases;
    /// Whether a launch may list its tiles, so that those with no ghosts can go first.
    bool takes_list = false;
    /// The arguments from whose memory the first tiles of such a list send what they have written.
    std::vector<std::size_t> sent;
};

/// Those of all tasks, in order.
std::vector<std::string> faults_of(const kernel& k);

std::string to_text(const kernel& k);

}  // namespace sumac::detail::ir
