#include "chain/chain_tuner.hpp"

#include "chain/map_tables.hpp"
#include "core/arithmetic.hpp"
#include "core/parallel.hpp"
#include "measure/stopwatch.hpp"
#include "operator/plan.hpp"
#include "passes/lower.hpp"
#include "plan/analysis.hpp"
#include "plan/digest.hpp"

#include <sumac/error.hpp>

#include <fmt/format.h>

#include <chrono>
#include <numeric>
#include <set>

namespace sumac::detail {
namespace {

/// Another kernel must be this much faster to take the lead.
constexpr double tuning_margin = 0.985;
constexpr std::size_t max_trial_bytes = std::size_t{512} << 20;

/// What makes two kernels the same. Names are no part of it.
std::string content_of(const passes::segment& steps, bool exact) {
    const auto& p = steps.program();
    std::map<int, std::size_t> numbers;
    auto text = fmt::format("chain {} {}", p.stride, exact);
    for (auto i = steps.first; i < steps.last; ++i) {
        const auto& step = p.steps[i];
        text += fmt::format("\n{} {} ", int(step.what), step.beta);
        for (std::size_t v = 0; step.body && v < step.body->code.size(); ++v)
            text += name_of(step.body->code[v].what);
        for (const auto* list : {&step.reads, &step.writes}) {
            for (const int f : *list) {
                const auto& one = p.fields[f];
                text +=
                    fmt::format(" {}:{}x{}x{}:{}", numbers.emplace(f, numbers.size()).first->second,
                                one.points, one.variables, one.components, int(one.layout));
            }
        }
        for (std::size_t place = 0; place < step.writes.size(); ++place)
            text += steps.facts.is_wanted(i, place, steps.last) ? " kept" : "";
        for (const auto& a : step.matrices)
            text += digest({bytes_of(a->starts), bytes_of(a->columns)});
    }
    return digest({text});
}

/// Arrays of one number, and maps that keep neighbours together.
class trial_operands {
public:
    trial_operands(const Backend& backend, const passes::segment& steps, std::size_t elements)
        : backend_(backend),
          p_(steps.program()),
          run_(steps.facts.device.preferred_run),
          elements_(elements),
          groups_(steps.facts.device.reduction_groups),
          slots_(ir::slot_list(p_).size()),
          scalars_(p_.scalars.size() * size_of(p_.real) + 1) {
        with_type(p_.real, [&](auto zero) {
            std::fill_n(reinterpret_cast<decltype(zero)*>(scalars_.data()), p_.scalars.size(), 1);
        });
        for (const auto& step : steps.steps()) {
            for (const int f : step.reads) add_field(f);
            for (const int f : step.writes) add_field(f);
            if (step.map >= 0) add_map(step.map);
        }
    }

    double seconds_of(const CompiledKernel& kernel, std::size_t faults) const {
        const auto words = allocate_owned(backend_, faults * sizeof(ir::word));
        const auto spill = allocate_owned(backend_, kernel.spill_bytes());
        return stopwatch(backend_).median(
            [&] {
                kernel.launch({slots_.data(), scalars_.data(), 0, elements_,
                               static_cast<ir::word*>(words.get()), spill.get()});
            },
            5);
    }

private:
    ir::word filled(std::size_t bytes, unsigned char value) {
        memory_.push_back(allocate_owned(backend_, bytes));
        backend_.set_bytes(memory_.back().get(), value, bytes);
        return reinterpret_cast<ir::word>(memory_.back().get());
    }

    /// With room for the entries that a kernel reads beyond it.
    template <typename Entry>
    ir::word table(std::size_t points, std::size_t run, const Entry& entry) {
        const auto at = ir::blocked(points, 1, 1, run);
        std::vector<std::uint32_t> values(at.extent_of(elements_) + ir::sources_ahead,
                                          entry(elements_ * points));
        for (std::size_t i = 0; i < elements_ * points; ++i)
            values[at.start_of(i / points) + i % points * at.point] = entry(i);
        memory_.push_back(upload_indices(backend_, values));
        return reinterpret_cast<ir::word>(memory_.back().get());
    }

    template <typename Index>
    ir::word first_indices(std::size_t count) {
        const auto address = filled(count * sizeof(Index), 0);
        if (p_.index_base == 0) return address;
        const std::vector<Index> values(count, p_.index_base);
        backend_.copy({reinterpret_cast<void*>(address), values.data(), count * sizeof(Index)});
        backend_.synchronize();
        return address;
    }

    void add_field(int f) {
        const auto& one = p_.fields[f];
        if (one.constants || slots_[ir::slot_list::data(f)] != 0) return;
        const bool is_gathered = one.what == ir::field::kind::gathered;
        const auto at = addressing_of(p_, one, run_);
        const auto ld = round_up(is_gathered ? elements_ + one.variables * p_.stride
                                             : at.extent_of(std::max(elements_, groups_)),
                                 32);
        // These bytes make an ordinary positive number in either precision.
        const auto values = ld * (at.counts_rows ? one.rows() : 1);
        slots_[ir::slot_list::data(f)] = is_real(one.element)
                                             ? filled(values * ir::bytes_of(one.element), 0x3f)
                                             : first_indices<std::int32_t>(values);
        slots_[ir::slot_list::ld(f)] = ld;
        slots_[ir::slot_list::reach(f)] = 1;
        if (is_gathered)
            slots_[ir::slot_list::indices(f)] = first_indices<std::size_t>(ld * one.rows());
    }

    void add_map(int index) {
        const ir::slot_list places(p_);
        const std::size_t from = p_.maps[index].from.points, to = p_.maps[index].to.points;
        const std::size_t last = elements_ * to - 1, sources = std::min(from, 2 * to);
        slots_[places.targets(index)] =
            table(from, run_, [&](std::size_t i) { return std::min(i * to / from, last); });
        slots_[places.starts(index)] =
            table(to, 1, [&](std::size_t i) { return i * sources / to; });
        slots_[places.sources(index)] = table(sources, 1, [](std::size_t i) { return i; });
    }

    const Backend& backend_;
    const ir::program& p_;
    std::size_t run_, elements_, groups_;
    std::vector<ir::word> slots_;
    std::vector<std::byte> scalars_;
    std::vector<owned_memory> memory_;
};

/// On made-up data, a loop of the user's might never end.
bool can_be_raced(const passes::segment& steps) {
    for (const auto& step : steps.steps()) {
        if (step.body && std::any_of(step.body->code.begin(), step.body->code.end(),
                                     [](auto& one) { return one.what == ir::op::begin_loop; }))
            return false;
    }
    return steps.set() != ir::global_set && steps.set() != steps.program().partials_set;
}

struct chain_trial {
    ir::schedule_settings settings;
    std::unique_ptr<CompiledKernel> kernel;
    std::size_t faults = 0;
};

std::pair<ir::schedule_settings, double> race_schedules(const Backend& backend,
                                                        const passes::segment& steps,
                                                        const ir::schedule_settings& planned,
                                                        std::size_t elements,
                                                        double budget_seconds) {
    const auto deadline =
        std::chrono::steady_clock::now() + std::chrono::duration<double>(budget_seconds);
    const trial_operands operands(backend, steps, elements);
    std::pair best{planned, std::numeric_limits<double>::infinity()};
    std::set<std::string> seen;
    // The picks go first, and then the neighbours of whichever leads.
    auto picks = picks_of_each_policy(steps);
    picks.insert(picks.begin(), planned);
    std::vector<ir::schedule_settings> neighbours;
    const auto has_more = [&] { return !picks.empty() || !neighbours.empty(); };
    while (has_more() && (seen.empty() || std::chrono::steady_clock::now() < deadline)) {
        std::vector<chain_trial> batch;
        while (has_more() &&
               batch.size() < std::clamp(usable_cores(), std::size_t{1}, std::size_t{16})) {
            auto& waiting = picks.empty() ? neighbours : picks;
            if (seen.insert(waiting.front().to_spec().to_string()).second)
                batch.push_back({waiting.front()});
            waiting.erase(waiting.begin());
        }
        in_parallel(batch.size(), [&](std::size_t i) {
            const auto chosen = schedule_with(steps, batch[i].settings);
            if (!chosen) return;
            const auto kernel = lower(steps, *chosen);
            batch[i].faults = faults_of(kernel).size();
            batch[i].kernel = backend.chain_compiler()->compile(kernel);
        });
        for (const auto& one : batch) {
            if (!one.kernel) continue;
            const double seconds = operands.seconds_of(*one.kernel, one.faults);
            if (seconds >= tuning_margin * best.second) continue;
            best = {one.settings, seconds};
            neighbours = neighbours_of(steps, one.settings);
        }
    }
    return best;
}

}  // namespace

ir::schedule_settings tuned_settings(const Backend& backend, const passes::segment& steps,
                                     const ir::schedule_settings& planned,
                                     const chain_options& options, double budget_seconds) {
    const auto key =
        tuning_key_of(backend, content_of(steps, options.exact), steps.program().real, 0);
    const auto bytes = std::max<std::size_t>(work_of(steps).bytes, 1);
    const std::size_t wanted = steps.set() == ir::elements_set ? options.elements : 0;
    const auto tune = [&]() -> std::optional<tuning_entry> {
        if (budget_seconds <= 0 || !can_be_raced(steps)) return std::nullopt;
        const auto most = std::max<std::size_t>(max_trial_bytes / bytes, 1);
        const auto [settings, seconds] = race_schedules(
            backend, steps, planned, wanted > 0 ? std::min(wanted, most) : most, budget_seconds);
        return tuning_entry{key, wanted > 0 ? wanted : most, settings.to_spec().to_string(),
                            seconds};
    };
    const auto winner = stored_or_tuned(key, wanted, options.use_database, tune);
    const auto spec = winner ? kernel_spec::parse(winner->kernel) : std::nullopt;
    const auto settings = spec ? ir::schedule_settings::from_spec(*spec) : std::nullopt;
    return settings && schedule_with(steps, *settings) ? *settings : planned;
}

}  // namespace sumac::detail
