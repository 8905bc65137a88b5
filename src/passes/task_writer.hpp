#pragma once

#include "ir/builder.hpp"
#include "passes/schedule.hpp"

#include <map>

// The parts of `lower`.
namespace sumac::detail::passes {

/// A kernel while it is written. Asking for an argument or a buffer adds it once.
class kernel_frame {
public:
    kernel_frame(const segment& segment_steps, const schedule& chosen);

    std::size_t argument(ir::argument::kind what, std::size_t index, ir::type element);
    std::size_t global_buffer(const std::string& name, std::size_t slot, ir::type element,
                              const ir::addressing& at, bool is_uniform = false);
    std::size_t field_buffer(int field);
    std::size_t scratch_buffer(int value);
    ir::addressing addressing_of(int field) const;

    const segment& steps;
    const ir::program& program;
    const dataflow& flow;
    ir::kernel kernel;

private:
    std::size_t add(ir::buffer one, int key);

    std::map<std::pair<int, std::size_t>, std::size_t> buffers_;
};

/// Writes the function of one task.
class task_writer {
public:
    task_writer(kernel_frame& frame, int items);

    /// For a node that runs at each point.
    void add(const flow_node& node);
    void add_flat_stage(const flow_node& node, int items);
    /// With `together`, an item takes all variables of a line, and else one.
    void add_lines(const flow_node& node, const line_class& lines, bool together);
    ir::function finish() && { return std::move(code_).finish({}); }

private:
    /// A value for each component and variable at one point.
    using planes = std::vector<ir::value>;
    /// Where a value or a field can be read or written.
    struct location {
        std::size_t buffer;
        ir::addressing at;
        const ir::field* shape;
        int padded_every = 0;
        /// The length of a row, if `at` counts rows.
        ir::value ld = ir::none;

        /// Unless `at` counts rows.
        int offset_of(int row) const;
    };

    struct remote_point {
        ir::value element;
        planes offsets;
    };

    // task_writer.cpp
    ir::value integer(std::int64_t n, ir::type t = ir::type::i32) { return code_.integer(t, n); }
    ir::value plus(ir::value a, ir::value b) { return code_.binary(ir::op::add, a, b); }
    ir::value times(ir::value a, std::size_t n);
    /// `a / divisor % size` for `a` >= 0, where a size of 0 is no bound.
    ir::value digit(ir::value a, std::size_t divisor, std::size_t size);
    /// `entries[index]`, by arithmetic if they are regular.
    ir::value pattern(std::vector<int> entries, ir::value index);
    ir::value lookup(ir::type t, const std::vector<double>& entries, ir::value index);
    ir::value size_argument(std::size_t slot);
    location in_memory(int field);
    location in_scratch(int value);
    location source_of(int value);
    /// These give the offset of a row, for `offset_from`.
    ir::value point_offset(const location& where, ir::value point);
    ir::value row_offset(const location& where, ir::value row);
    ir::value row_pattern(const location& where, const std::vector<int>& rows, ir::value index);
    ir::value offset_from(const location& where, ir::value row, int component, int variable);
    ir::value read(const location& where, ir::value offset, ir::value element = ir::none);
    void write(const location& where, ir::value offset, ir::value stored, ir::value mask = ir::none,
               ir::value element = ir::none);
    ir::value plane(int value, int index);
    planes all_planes(int value);
    ir::value gathered_plane(int field, int index);
    void write_planes(const location& where, const planes& values, ir::value mask = ir::none);
    void produce(int value, planes values);
    /// Sums, or otherwise combines, `count` values over j from `begin` to `end`, in a loop.
    planes fold(ir::value begin, ir::value end, ir::value start, std::size_t count,
                const std::function<planes(ir::value j, const planes& so_far)>& next,
                int stride = 1);

    // write_products.cpp
    ir::value add_term(ir::value sum, ir::value factor, ir::value x);
    planes row_sums(const csr_matrix& a, const location& input, const ir::field& output,
                    int component, const std::function<ir::value(std::size_t slot)>& picked = {});
    planes looped_row_sums(const csr_matrix& a, const location& input, ir::value row,
                           const std::function<ir::value(ir::value entry)>& coefficient);
    planes sum(const flow_node& node);
    planes element_product(const flow_node& node, const ir::step& step);
    planes table_product(const flow_node& node, const ir::step& step);
    planes with_beta(planes sums, const flow_node& node, const ir::step& step);

    // write_lines.cpp
    /// The variables of the node's inlined step, at one of these rows.
    planes inlined_row(const flow_node& node, const std::vector<int>& rows, ir::value line);
    /// For each row of a line, given each column. An empty sum is `none`.
    std::vector<planes> line_sums(const line_class& lines, int variables,
                                  const std::function<planes(int)>& column);

    // write_steps.cpp
    /// What an index of the step's map names, on a side with so many points.
    remote_point target_of(ir::value index, const ir::step& step, int points,
                           const location& where);
    ir::value map_index(const ir::step& step);
    /// What an index names in a step's input, of `points` points, or among its ghosts. Nothing is
    /// read unless `mask` holds. The values go to `copy` too, if that is not null.
    planes mapped_planes(const ir::step& step, ir::value index, int points, ir::value mask,
                         const location* copy = nullptr);
    ir::value scalar(int index);
    /// A list for each field that it writes.
    std::vector<planes> results_of(const ir::step& step, std::span<const flow_use> uses);
    void pointwise(const flow_node& node, const ir::step& step);
    void elementwise(const ir::step& step);
    void gather(const flow_node& node, const ir::step& step);
    void scatter(const flow_node& node, const ir::step& step);
    void prefetch_mapped(const ir::step& step, ir::value index);
    planes scatter_add(const ir::step& step);
    planes reduce_points(const flow_node& node, const ir::step& step);
    void reduce_elements(const flow_node& node, const ir::step& step);

    kernel_frame& frame_;
    const ir::program& p_;
    ir::builder code_;
    ir::value item_;
    /// What this item has of each value so far.
    std::map<int, planes> held_;
    std::map<std::pair<int, int>, ir::value> gathered_indices_;
};

}  // namespace sumac::detail::passes
