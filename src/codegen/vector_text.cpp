#include "codegen/vector_text.hpp"

#include "codegen/lane_text.hpp"
#include "codegen/prefetch_stream.hpp"
#include "kernels/embedded.hpp"

#include <fmt/format.h>

namespace sumac::detail::codegen {
namespace {

/// In instructions. GCC would take minutes over a longer task, so it gets -O1 with FMAs.
constexpr std::size_t max_optimized_task = 8000;
/// A task's loop over vectors is unrolled up to so many instructions.
constexpr std::size_t max_unrolled_vectors = 200;
constexpr auto lighter_optimization = R"(, optimize("O1", "expensive-optimizations"))";

class vector_writer {
public:
    vector_writer(const ir::kernel& k, int lanes) : k_(k), lanes_(lanes), stream_(k, lanes) {}

    vector_text write() && {
        for (const auto& one : k_.phases) {
            for (const auto& task : one.tasks) add_task(task);
            for (const auto& product : one.products) add_product(product);
        }
        std::string first_sums;
        std::string last_sums;
        for (std::size_t i = 0; i < k_.accumulators.size(); ++i) {
            const auto& one = k_.accumulators[i];
            const auto& buffer = k_.buffers[one.buffer];
            first_sums += fmt::format("    sums[{}] = all_double(neutral({}));\n", i, int(one.how));
            last_sums += fmt::format(
                "    (({}*)in->slots[{}])[group * {} + {}] = over_lanes({}, sums[{}]);\n",
                c_name(buffer.element), k_.arguments[buffer.origin].index, buffer.block, one.offset,
                int(one.how), i);
        }
        auto source = fmt::format(
            "#define LANES {}\n#define REAL {}\n#define REAL_BYTES {}\n{}{}\n"
            "void sumac_chain(const launch* in, long begin, long end, long group) {{\n    v_double "
            "sums[{}];\n{}"
            "    for (long place = begin; place < end; ++place) {{\n"
            "        const long tile = (in->listed ? in->listed[place] : place) * {};\n{}    "
            "}}\n{}}}\n",
            lanes_, c_name(k_.real), ir::bytes_of(k_.real), embedded::chain_vectors, functions_,
            k_.accumulators.size() + 1, first_sums, k_.settings.elements, calls_, last_sums);
        return {std::move(source), tables_.bytes(), std::move(blocks_)};
    }

private:
    std::string arguments_of(const ir::function& f) const {
        std::set<std::size_t> used;
        for (const auto& one : f.code) {
            if (one.what == ir::op::input && one.parameter() == ir::argument_parameter)
                used.insert(one.index());
            if ((one.what == ir::op::read || one.what == ir::op::write) &&
                k_.buffers[one.immediate].what != ir::buffer::kind::scratch)
                used.insert(k_.buffers[one.immediate].origin);
        }
        std::string text;
        for (const auto i : used) {
            const auto& one = k_.arguments[i];
            text += fmt::format(
                "    {0}{1} const a{2} = ({0}{1})in->{3}[{4}];\n", c_name(one.element),
                one.what == ir::argument::kind::pointer ? "*" : "", i,
                one.what == ir::argument::kind::scalar ? "scalars" : "slots", one.index);
        }
        return text;
    }

    /// Each is a function of its own: the time to compile grows faster than a function does.
    void add_task(const ir::task& task) {
        lane_text body(k_, task.body, tables_, faults_, lanes_, stream_.buffers());
        faults_ += task.body.faults.size();
        const auto items = fmt::format(
            "    _Pragma(\"GCC unroll 1\") for (int item = 0; item < {}; ++item) {{\n", task.items);
        const bool is_inside = has_vectors_inside(k_, lanes_);
        const int count = k_.settings.elements / lanes_;
        const bool is_short = count * task.body.code.size() <= max_unrolled_vectors;
        auto vectors = fmt::format(
            "    _Pragma(\"GCC unroll {}\") for (int vector = 0; vector < {}; ++vector) {{\n"
            "        const long start = tile + vector * LANES;\n"
            "        const live_lanes live = {};\n"
            "        if (live.bits == 0) continue;\n",
            is_inside && is_short ? count : 1, count,
            is_inside ? "lives[vector]" : "lanes_from(start, first, last)");
        const auto lives = fmt::format(
            "    live_lanes lives[{0}];\n"
            "    for (int i = 0; i < {0}; ++i) lives[i] = lanes_from(tile + i * LANES, first, "
            "last);\n",
            count);
        for (const auto buffer : body.own_buffers())
            vectors += fmt::format("        {}\n", body.own_pointer(buffer));
        functions_ += fmt::format(
            "\nstatic __attribute__((noinline{0})) void task{1}(const launch* in, long tile, "
            "v_double* "
            "__restrict sums) {{\n"
            "    const long first = in->first, last = in->last;\n    const char* const tables = "
            "in->tables;\n"
            "    char* const scratch = in->scratch;\n    u64* const faults = in->faults;\n"
            "    tile = (u64)tile / {2} * {2};  // as it is, but now the compiler knows\n{3}{4}{5} "
            "  "
            " }}}}\n}}\n",
            task.body.code.size() > max_optimized_task ? lighter_optimization : "", tasks_,
            k_.settings.elements, arguments_of(task.body),
            is_inside ? lives + items + vectors : vectors + items,
            body.statements(stream_.share_of(task)));
        calls_ += fmt::format("        task{}(in, tile, sums);\n", tasks_++);
    }

    void add_product(const ir::tile_product& product) {
        const std::size_t columns = product.columns;
        auto width = columns;
        while (width > most_block_columns || columns % width != 0) width -= lanes_;
        const auto size = ir::bytes_of(k_.real);
        for (const auto& [a, input] : product.terms) {
            const double beta = &a == &product.terms.front().a ? 0 : 1;
            calls_ += fmt::format(
                "        for (long at = 0; at < {1}; at += {2})\n"
                "            in->blocks[{0}].function(in->blocks[{0}].context, in->scratch + {3} + "
                "at, in->scratch + {4} + at);\n",
                blocks_.size(), columns * size, width * size, k_.buffers[input.buffer].origin,
                k_.buffers[product.output.buffer].origin);
            blocks_.push_back({{*a, beta, size == 4 ? precision::f32 : precision::f64, width},
                               {width, input.row_stride, product.output.row_stride}});
        }
    }

    const ir::kernel& k_;
    int lanes_;
    prefetch_stream stream_;
    table_pool tables_;
    std::size_t faults_ = 0;
    int tasks_ = 0;
    std::string functions_, calls_;
    std::vector<vector_text::block> blocks_;
};

}  // namespace

vector_text to_vector_text(const ir::kernel& k, int lanes) {
    return vector_writer(k, lanes).write();
}

}  // namespace sumac::detail::codegen
