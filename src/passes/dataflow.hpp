#pragma once

#include "passes/analysis.hpp"

// A kernel as a graph: which values pass between which pieces of work, in which phase each runs,
// and where each value lives.
namespace sumac::detail::passes {

/// One state of a field, or a part of a sum.
struct flow_value {
    /// Gives the shape.
    int field;
    /// -1 for what is in main memory when the kernel starts.
    int producer = -1;
    /// Whether the producer writes it straight to the field in main memory.
    bool goes_to_memory = false;
    /// An earlier value whose place in scratch this one takes over, or -1.
    int replaces = -1;
    /// Whether it passes through scratch, and from which phase to which.
    bool in_scratch = false;
    int first_phase = 0, last_phase = 0;
    std::size_t first_byte = 0;
    ir::addressing scratch;
    /// If not 0, scratch has a gap after every so many points.
    int padded_every = 0;

    bool in_memory() const { return producer < 0; }
};

struct flow_use {
    int value;
    /// Whether it is read at other points than the item's own.
    bool crosses = false;
    /// In a sum: the matrix whose rows it is read through, or else its factor.
    std::shared_ptr<const csr_matrix> matrix;
    double factor = 1;
};

struct flow_node {
    enum class kind {
        /// From main memory to scratch.
        stage,
        /// Any step but a product, with the uses in the order of its reads.
        step,
        sum,
        lines,
        tile,
        store,
    };

    kind what;
    /// The index of the step that it belongs to.
    std::size_t step;
    /// Nodes of one phase with the same number here become one task, and pass values in registers.
    /// 0 for a node that has items of its own.
    int points = 0;
    std::vector<flow_use> uses;
    std::vector<int> results;
    /// The first uses are their inputs. The last is the sum so far, if the result replaces one.
    const std::vector<line_class>* lines = nullptr;
    /// Lines may compute input 0 themselves, as result `place` of a pointwise step. The uses from
    /// `first_use` on are then that step's.
    struct inlined_step {
        std::size_t step, place, first_use;
    };
    std::optional<inlined_step> inlined;
    /// Nodes that must have read a field before this one writes it, and whether they cross.
    std::vector<std::pair<int, bool>> after;
    int phase = 0;
};

struct dataflow {
    std::vector<flow_value> values;
    /// Each after those that it depends on.
    std::vector<flow_node> nodes;
    int phases = 1;
    /// For a whole tile.
    std::size_t scratch_bytes = 0;

    /// The first of the values that have this one's place in scratch.
    int first_in_place_of(int value) const {
        while (values[value].replaces >= 0) value = values[value].replaces;
        return value;
    }
};

/// The four in their order. Only the last depends on the size of a tile.
dataflow build_dataflow(const segment& steps, const ir::schedule_settings& settings);
void assign_phases(dataflow& flow, const ir::program& p);
/// Lets a result at a point overwrite a value that only that point still needs.
void reuse_in_place(dataflow& flow, const ir::program& p);
void allocate_scratch(dataflow& flow, const segment& steps, const ir::schedule_settings& settings);

}  // namespace sumac::detail::passes
