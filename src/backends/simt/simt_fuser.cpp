#include "backends/simt/simt_fuser.hpp"

#include "backends/simt/chain_kernel.hpp"
#include "backends/simt/chain_phases.hpp"
#include "backends/simt/engine.hpp"
#include "backends/simt/sizing.hpp"
#include "core/arithmetic.hpp"
#include "plan/analysis.hpp"

#include <algorithm>
#include <set>

// The constants are those of an H100; `sumac-fusion --try` prints the times to derive them from.
namespace sumac::detail {
namespace {

/// What main memory gives one compute unit in a cycle.
constexpr double bytes_per_cycle = 13;
/// What a compute unit can ask for ahead without crowding L2.
constexpr std::size_t most_bytes_ahead = 160 << 10;
/// For a pointwise function and its addresses.
constexpr int function_registers = 60;

/// Time over the floor for tiles whose rows are so many bytes: L2 takes only so many requests.
double narrowness(std::size_t row_bytes) {
    return row_bytes >= 128 ? 1.1 : row_bytes >= 64 ? 1.4 : row_bytes >= 32 ? 2.2 : 4;
}

class chain_sizer {
public:
    chain_sizer(const segment& steps, const simt_target& target)
        : steps_(steps),
          target_(target),
          size_(size_of(steps.task.type)),
          chunked_(find_chunked_product(steps)) {
        for (const auto& linked : steps.steps) {
            if (!linked.step->is_product()) continue;
            std::size_t values = 0;
            for (const int index : linked.step->reads) values += steps.task.fields[index].values();
            if (values <= main_values_) continue;
            main_values_ = values;
            main_output_ = &steps.task.fields[linked.step->writes.front()];
        }
    }

    /// The widest tile that fits with its tables in shared memory, or else without.
    std::optional<fusion> choose() const {
        const bool alone = steps_.steps.size() == 1 && !main_output_;
        if (alone) return pointwise_only();
        // On a CPU fusing is slower, and PoCL's default work-group loops give it wrong results.
        if (!target_.has_shared_memory) return std::nullopt;
        std::optional<fusion> best;
        for (const bool resident : {true, false}) {
            std::optional<fusion> found;
            for (std::size_t row_bytes = 512; row_bytes >= 32 && !found; row_bytes /= 2) {
                found = fit_tile(static_cast<int>(row_bytes / size_), resident);
            }
            if (found && (!best || found->cost < best->cost)) best = found;
            if (best && best->spec["elements"] * size_ >= 128) break;
        }
        return best;
    }

private:
    /// Whether some loads can hit in the caches.
    bool reads_again() const {
        std::set<int> loaded;
        for (const auto& [step, origins, outputs] : steps_.steps) {
            for (std::size_t i = 0; i < origins.size(); ++i) {
                const int index = step->reads[i];
                if (origins[i] == linked_step::from_memory &&
                    (!loaded.insert(index).second ||
                     steps_.task.fields[index].what == field::kind::gathered))
                    return true;
            }
        }
        return false;
    }

    kernel_spec outline(engine kind, int elements, int threads) const {
        return {"chain",
                {{"engine", static_cast<int>(kind)},
                 {"lanes", kind == engine::fma ? 8 : 0},
                 {"height", kind == engine::fma ? 4 : 1},
                 {"strips", 1},
                 {"elements", elements},
                 {"threads", threads},
                 {"blocks", 1},
                 {"hints", !reads_again()}}};
    }

    fusion pointwise_only() const {
        const int threads = std::min(256, target_.max_threads);
        const int points = steps_.steps.front().step->points;
        int elements = threads;
        while (elements * size_ > 512 && elements / 2 * points >= threads) elements /= 2;
        return {outline(engine::fma, elements, threads),
                0.95 * narrowness(steps_.run_bytes(elements)) * static_cast<double>(steps_.bytes)};
    }

    std::optional<fusion> fit_tile(int elements, bool resident) const {
        const bool wide = elements * size_ > 128;
        for (const int chunks : {0, 1, 2, 3, 4, 6, 8}) {
            if (chunks > 0 && (wide || !chunked_)) break;
            const std::size_t turns = std::max(chunks, 1);
            if (main_values_ * elements * size_ / turns > target_.block_shared_bytes) continue;
            if (chunks < 8 && (wide || chunked_) &&
                steps_.bytes * elements / turns > most_bytes_ahead)
                continue;
            auto found = fit(elements, chunks, resident);
            if (!found) continue;
            // Two small blocks hide each other's barriers.
            if (chunks == 2 && found->spec["blocks"] == 1) {
                if (auto finer = fit(elements, 4, resident); finer && finer->spec["blocks"] > 1)
                    return finer;
            }
            return found;
        }
        return std::nullopt;
    }

    /// A thread for each point of the longest pointwise step before the product, in whole rounds.
    int threads_for(int elements, int chunks) const {
        int points = 0;
        for (int position = 0; position < std::ssize(steps_.steps); ++position) {
            const int all = steps_.steps[position].step->points;
            if (chunks == 0) points = std::max(points, all);
            if (chunks > 0 && chunked_->has(position))
                points = std::max(points, ceil_div(all, chunks));
        }
        const int most =
            std::min(target_.max_threads, target_.matrix_engine == engine::mma ? 768 : 512);
        const int wanted = std::max(points * elements, 256);
        return std::min(
            round_up(ceil_div(wanted, ceil_div(wanted, most)), std::max(elements, target_.lanes)),
            most);
    }

    /// As many as keep every team busy with the largest product.
    int strips_for(const kernel_spec& spec) const {
        if (!main_output_) return 1;
        const auto lanes = shape_of(spec);
        const int groups = ceil_div(main_output_->rows(), lanes.value_lanes * spec["height"]);
        const int all =
            ceil_div(main_output_->variables * spec["elements"] / pack_width(steps_.task.type),
                     lanes.strip_packs);
        const auto time = [&](int strips) {
            return ceil_div(groups * ceil_div(all, strips), spec["threads"] / lanes.team) *
                   (4 * strips + 6);
        };
        int best = 1;
        for (int strips = 2;
             strips <= all && sum_registers(spec.with("strips", strips), steps_.task.type) <= 48;
             ++strips) {
            if (time(strips) < time(best)) best = strips;
        }
        return best;
    }

    std::optional<fusion> fit(int elements, int chunks, bool resident) const {
        auto spec = outline(target_.matrix_engine, elements, threads_for(elements, chunks));
        if (spec["threads"] % elements != 0) return std::nullopt;
        spec = spec.with("strips", strips_for(spec))
                   .with("chunks", chunks)
                   .with("resident", resident)
                   .with("waves", 1);
        const auto schedule = schedule_chain(steps_, spec);
        if (!schedule) return std::nullopt;
        const int registers =
            std::max(function_registers + (chunks > 1 ? schedule->sum_registers : 0),
                     schedule->sum_registers + 36);
        const int blocks = fitting_blocks(target_, spec["threads"], registers,
                                          chain_shared_bytes(*schedule, spec));
        if (blocks == 0) return std::nullopt;

        const auto tile_bytes = static_cast<double>(steps_.bytes) * elements;
        const double memory = narrowness(steps_.run_bytes(elements)) * tile_bytes +
                              (resident ? 0 : 4.0 * static_cast<double>(schedule->tables.size()));
        const double busy = (resident ? 1.5 : 3) * schedule->cycles * bytes_per_cycle;
        const bool overlaps = target_.async_copies || blocks > 1;
        const double time = std::max(memory, busy) + std::min(memory, busy) * (overlaps ? 0.2 : 1);
        const bool asks_ahead = elements * size_ >= 128 &&
                                blocks * tile_bytes <= 1.4 * most_bytes_ahead * std::max(chunks, 1);
        return fusion{spec.with("blocks", blocks).with("ahead", asks_ahead ? 2 : 1),
                      time / elements};
    }

    const segment& steps_;
    const simt_target& target_;
    std::size_t size_;
    std::optional<chunked_product> chunked_;
    // Of the product that reads the most.
    std::size_t main_values_ = 0;
    const field* main_output_ = nullptr;
};

class SimtFuser final : public Fuser {
public:
    explicit SimtFuser(const SimtBackend& backend) : backend_(backend) {}

    std::optional<fusion> choose(const segment& steps) const override {
        backend_.require_precision(steps.task.type);
        return chain_sizer(steps, backend_.target()).choose();
    }

    double cost_of(const product& task) const override {
        const double fmas_per_cycle = backend_.target().matrix_engine == engine::fma ? 64 : 128;
        return 1.04 *
               std::max(static_cast<double>(bytes_per_column(task)),
                        static_cast<double>(task.a.nnz()) / fmas_per_cycle * bytes_per_cycle);
    }

    std::unique_ptr<FusedKernel> build(const segment& steps,
                                       const kernel_spec& spec) const override {
        return build_chain(backend_, steps, spec);
    }

private:
    const SimtBackend& backend_;
};

}  // namespace

std::unique_ptr<Fuser> make_simt_fuser(const SimtBackend& backend) {
    return std::make_unique<SimtFuser>(backend);
}

}  // namespace sumac::detail
