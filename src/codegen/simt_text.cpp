#include "codegen/simt_text.hpp"

#include "codegen/function_text.hpp"
#include "codegen/send_text.hpp"
#include "codegen/tile_text.hpp"
#include "core/arithmetic.hpp"
#include "kernels/embedded.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sumac::detail::codegen {
namespace {

constexpr int warp_threads = 32;
/// Up to so many instructions in all, a thread's turns at a task are unrolled.
constexpr std::size_t max_unrolled_turns = 400;
constexpr std::size_t thread_register_bytes = 1024;

class thread_text final : public function_text {
public:
    using function_text::function_text;

    /// Makes asynchronous copies of the reads that only fill scratch, but for those of buffers that
    /// the phase writes. Tells whether there are any.
    bool copy_asynchronously(const std::set<std::size_t>& written) {
        bool has_copies = false;
        for (std::size_t v = 0; v < f_.code.size(); ++v) {
            const auto& one = f_.code[v];
            if (one.what != ir::op::read || only_users_[v] == ir::none) continue;
            const auto& user = f_.code[only_users_[v]];
            if (user.what == ir::op::write && std::cmp_equal(user.operands[1], v) &&
                is_scratch(user) && !is_scratch(one) && !written.contains(one.immediate))
                has_copies = is_inline_[v] = true;
        }
        return has_copies;
    }

private:
    bool is_scratch(const ir::instruction& one) const {
        return kernel_.buffers[one.immediate].what == ir::buffer::kind::scratch;
    }

    std::string effect(ir::value v) override {
        const auto& one = f_.code[v];
        if (one.what == ir::op::write && kernel_.buffers[one.immediate].is_added_to)
            return fmt::format("{}atomicAdd({}, {});", condition_of(one), place_of(one),
                               name(one.operands[1]));
        if (one.what != ir::op::write || !is_inline_[one.operands[1]])
            return function_text::effect(v);
        return fmt::format("{}copy_later({}, {});", condition_of(one), place_of(one),
                           place_of(f_.code[one.operands[1]]));
    }

    /// A compiler would take even an array that cannot fit into registers, and then spill it. That
    /// doubles the stack, which a GPU reserves for every thread that it can hold.
    std::string local_type(std::size_t local) const override {
        const auto& one = f_.locals[local];
        const bool is_large = one.size * ir::bytes_of(one.element) > thread_register_bytes;
        return (is_large ? "volatile " : "") + function_text::local_type(local);
    }

    std::string call(ir::value v) const override {
        const auto& one = f_.code[v];
        const auto& called = ir::math_functions()[one.immediate];
        auto text = one.result == ir::type::f32 ? fmt::format("IN_FLOAT({})(", called.name)
                                                : fmt::format("{}(", called.name);
        for (int i = 0; i < called.arity; ++i)
            text += (i == 0                   ? ""
                     : called.name == "ldexp" ? ", (int)"
                                              : ", ") +
                    name(one.operands[i]);
        return text + ")";
    }

    std::string table(const ir::instruction& one) override {
        return fmt::format("((const GLOBAL {}*)(tables + {}))",
                           one.result == ir::type::boolean ? "int" : c_name(one.result),
                           table_starts_[one.immediate]);
    }
};

class simt_writer {
public:
    simt_writer(const ir::kernel& k, const simt_text_options& options) : k_(k), options_(options) {}

    simt_text write() && {
        const auto& settings = k_.settings;
        std::string phases;
        for (const auto& one : k_.phases) {
            if (!phases.empty()) phases += "    block_barrier();\n";
            phases +=
                phase_text(one, settings.ahead > 0 ? prefetches_in(&one - k_.phases.data()) : "");
        }
        phases = fmt::format(
            "    const unsigned count = last - tile < {0} ? (unsigned)(last - tile) : {0};\n{1}",
            settings.elements, phases + sends_.epilogue);
        const auto start =
            fmt::format("long tile = first + (long)block_id() * {}", settings.elements);
        auto shared_bytes = k_.scratch_bytes;
        auto body = fmt::format("    const {};\n{}", start, phases);
        auto loop = fmt::format("{}; tile < last; tile += (long)block_count() * {}", start,
                                settings.elements);
        if (k_.takes_list) {
            const auto tile_at = [&](std::string_view place) {
                return fmt::format(
                    "    const long tile = listed ? (long)listed[first + {0}] * {1} : first + "
                    "(long){0} * {1};\n",
                    place, settings.elements);
            };
            body = tile_at("block_id()") + phases;
            loop = "long place = block_id(); place < tiles; place += block_count()";
            phases = tile_at("place") + phases;
        }
        std::string prelude(embedded::chain_threads);
        if (!k_.accumulators.empty()) {
            body = fmt::format("{}    for ({}) {{\n{}{}    }}\n{}", first_sums(), loop, phases,
                               k_.phases.size() > 1 ? "    block_barrier();\n" : "", last_sums());
            shared_bytes = std::max<std::size_t>(shared_bytes, 8 * std::size_t(settings.threads));
            prelude += fmt::format("typedef {} total;\n#define THREADS {}\n{}",
                                   c_name(k_.accumulators[0].element), settings.threads,
                                   embedded::chain_reductions);
        }
        if (has_products_) prelude += embedded::chain_tiles;
        return {prelude + sends_.prelude + head() + body + "}\n", tables_.bytes(), shared_bytes};
    }

private:
    std::string head() const {
        std::string parameters;
        std::string unpacked;
        for (std::size_t i = 0; i < k_.arguments.size(); ++i) {
            const auto& one = k_.arguments[i];
            const bool is_pointer = one.what == ir::argument::kind::pointer;
            const auto type = is_pointer
                                  ? fmt::format("{}GLOBAL {}*", one.is_written ? "" : "const ",
                                                c_name(one.element))
                                  : std::string(c_name(one.element));
            // Threads send what others have written, so no store may move past the barrier.
            const bool is_own = is_pointer && std::ranges::count(k_.sent, i) == 0;
            parameters += fmt::format("{} {}a{}, ", type, is_own ? "__restrict " : "", i);
            unpacked +=
                is_pointer
                    ? fmt::format("    {0} const a{1} = ({0})spilled[{1}];\n", type, i)
                    : fmt::format("    const {0} a{1} = *(const GLOBAL {0}*)(spilled + {1});\n",
                                  type, i);
        }
        const int blocks = k_.settings.blocks_in(64 << 10, warp_threads);
        return fmt::format(
            "KERNEL({}, {}) void sumac_chain({}const GLOBAL char* __restrict tables, GLOBAL u64* "
            "faults, long first, long last{} "
            "SHARED_PARAMETER(stages)) {{\n    SHARED_BUFFER(stages);\n{}    {} unsigned thread = "
            "thread_id();\n",
            k_.settings.threads, std::min(blocks, std::min(16, 1024 / k_.settings.threads)),
            options_.spills_arguments ? "const GLOBAL u64* spilled, " : parameters,
            k_.takes_list
                ? ", const GLOBAL unsigned* __restrict listed, long tiles" + sends_.parameters
                : "",
            options_.spills_arguments ? unpacked : "",
            options_.hides_thread_id ? "volatile" : "const");
    }

    std::string own_pointer(std::size_t index) const {
        const auto& one = k_.buffers[index];
        if (one.what == ir::buffer::kind::scratch)
            return fmt::format("SHARED {}* const b{} = {} + e * {};", c_name(one.element), index,
                               scratch_start(one), one.block);
        const auto start =
            one.what == ir::buffer::kind::uniform
                ? ""
                : fmt::format(" + START((u64)tile + e, {}ul, {}ul)", one.run, one.block);
        return fmt::format("{}GLOBAL {}* const b{} = a{}{};",
                           k_.arguments[one.origin].is_written ? "" : "const ", c_name(one.element),
                           index, one.origin, start);
    }

    /// While the first phase loads, what later phases read is fetched into the last cache, and so
    /// is what a later tile's first phase reads. Strided rows would crowd that cache, and come
    /// later.
    std::string prefetches_in(std::ptrdiff_t phase) {
        const int for_later_tile = k_.settings.across != 0 ? 1 : 0;
        auto text = phase == 0 ? prefetches(true) : "";
        return text + (phase == for_later_tile && k_.phases.size() > 1 ? prefetches(false) : "");
    }

    std::string prefetches(bool is_own_tile) {
        std::set<std::size_t> early, late;
        for (const auto& phase : k_.phases) {
            for (const auto& task : phase.tasks) {
                for (const auto& one : task.body.code) {
                    if (one.what == ir::op::read && one.operands[1] == ir::none &&
                        k_.buffers[one.immediate].what == ir::buffer::kind::global)
                        (&phase == &k_.phases.front() ? early : late).insert(one.immediate);
                }
            }
        }
        std::erase_if(late, [&](auto buffer) { return early.contains(buffer); });
        const std::size_t elements = k_.settings.elements;
        std::string text;
        for (const auto index : is_own_tile ? late : early) {
            const auto& one = k_.buffers[index];
            // The tiles that share a run of memory share out its rows.
            const auto group = std::max({elements, one.run, std::size_t(one.rows > 1 ? 32 : 1)});
            if (group % elements != 0 || group % one.run != 0 || group > 256) continue;
            text += fmt::format(
                "    prefetch_rows<{}, {}, {}>(a{}, {}, {}, {}, {}, tile + {}, last, (thread + {}) "
                "% {});\n",
                elements, group, k_.settings.threads, one.origin, one.rows,
                one.rows > 1 ? fmt::format("a{}", one.ld) : "0", one.run, one.block,
                is_own_tile ? 0 : options_.resident_tiles * elements,
                (warp_threads * ++prefetching_warps_) % k_.settings.threads, k_.settings.threads);
        }
        return text;
    }

    /// The tasks of a phase start in different warps, so that short ones run side by side.
    std::string own_thread(int threads_taken) {
        const int threads = k_.settings.threads;
        const int first = std::exchange(
            first_thread_, (first_thread_ + round_up(threads_taken, warp_threads)) % threads);
        return first == 0 ? "thread" : fmt::format("(thread + {}) % {}", threads - first, threads);
    }

    /// Tasks that start copies come first, so that those are under way during the others.
    std::string phase_text(const ir::phase& phase, const std::string& prefetching) {
        std::set<std::size_t> written;
        for (const auto& task : phase.tasks) {
            for (const auto& one : task.body.code) {
                if (one.what == ir::op::write) written.insert(one.immediate);
            }
        }
        auto [others, jobs] = to_tile_text(k_, phase.products, tables_);
        has_products_ |= jobs > 0;
        first_thread_ = jobs * warp_threads % k_.settings.threads;
        std::string copying;
        for (const auto& task : phase.tasks) {
            thread_text body(k_, task.body, tables_, faults_);
            faults_ += task.body.faults.size();
            const bool copies = options_.has_async_copies && body.copy_asynchronously(written);
            (copies ? copying : others) += task_text(task, body);
        }
        return copying + prefetching + others + (copying.empty() ? "" : "    finish_copies();\n");
    }

    std::string task_text(const ir::task& task, thread_text& body) {
        const auto& settings = k_.settings;
        const int work = task.items * settings.elements;
        const int turns = ceil_div(work, settings.threads);
        const bool across = settings.across != 0;
        auto text = fmt::format(
            "    {} for (unsigned turn = 0; turn < {}; ++turn) {{\n"
            "        const unsigned i = {} + turn * {}, e = i {} {};\n"
            "        const int item = i {} {};\n"
            "        if (i >= {} || e >= count) continue;\n",
            turns * task.body.code.size() <= max_unrolled_turns || turns == 1 ? "UNROLL"
                                                                              : "NO_UNROLL",
            turns, own_thread(work), settings.threads, across ? '%' : '/',
            across ? settings.elements : task.items, across ? '/' : '%',
            across ? settings.elements : task.items, work);
        for (const auto buffer : body.own_buffers())
            text += fmt::format("        {}\n", own_pointer(buffer));
        return text + body.statements() + "    }\n";
    }

    std::string first_sums() const {
        auto text = fmt::format("    total sums[{}];\n", k_.accumulators.size());
        for (std::size_t i = 0; i < k_.accumulators.size(); ++i)
            text += fmt::format("    sums[{}] = neutral({});\n", i,
                                static_cast<int>(k_.accumulators[i].how));
        return text;
    }

    std::string last_sums() const {
        std::string text;
        for (std::size_t i = 0; i < k_.accumulators.size(); ++i) {
            const auto& one = k_.accumulators[i];
            const auto& buffer = k_.buffers[one.buffer];
            text += fmt::format(
                "    sums[{0}] = over_block({1}, sums[{0}], thread, (SHARED total*)stages);\n"
                "    if (thread == 0) a{2}[(u64)block_id() * {3} + {4}] = sums[{0}];\n",
                i, static_cast<int>(one.how), buffer.origin, buffer.block, one.offset);
        }
        return text;
    }

    const ir::kernel& k_;
    const simt_text_options& options_;
    const send_text sends_{k_};
    table_pool tables_;
    std::size_t faults_ = 0;
    int first_thread_ = 0;
    int prefetching_warps_ = 0;
    bool has_products_ = false;
};

}  // namespace

simt_text to_simt_text(const ir::kernel& k, const simt_text_options& options) {
    return simt_writer(k, options).write();
}

}  // namespace sumac::detail::codegen
