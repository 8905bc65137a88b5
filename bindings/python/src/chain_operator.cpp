#include <sumac/chain_operator.hpp>

#include "bindings.hpp"
#include "bound_chain.hpp"
#include "chain/chain_access.hpp"
#include "chain/declarations.hpp"
#include "chain_operands.hpp"
#include "gil.hpp"
#include "interruptible.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <list>
#include <mutex>
#include <set>
#include <thread>

namespace sumac::python {
namespace {

namespace nb = nanobind;

template <typename Value>
using named = std::vector<std::pair<std::string, Value>>;
using index_array = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

/// Lets one stream at a time use the workspace that the kernels of a plan may share.
class stream_turns {
public:
    /// Waits for the last stream if it was another. Hold the lock until the kernels are queued.
    std::unique_lock<std::mutex> take(const detail::Backend& backend, std::uintptr_t stream) {
        constexpr std::uintptr_t per_thread = 2;  // in CUDA and HIP
        const user next{stream,
                        stream == per_thread ? std::this_thread::get_id() : std::thread::id()};
        std::unique_lock lock(mutex_);
        if (std::exchange(last_, next).value_or(next) != next) wait_for_all_streams(backend);
        return lock;
    }

private:
    using user = std::pair<std::uintptr_t, std::thread::id>;
    std::mutex mutex_;
    std::optional<user> last_;
};

/// For the int32 or int64 that Python has made sure of. A map that no step uses has no points.
map_indices indices_for(const detail::ir::program& p, const std::string& name,
                        const index_array& given, std::span<const std::int32_t> ranks) {
    const int points = p.maps.at(detail::find_map(p, name)).from.points;
    if (given.ndim() == 2 && points > 0 && std::cmp_not_equal(given.shape(1), points)) {
        detail::refuse("the map '{}' has the shape ({}, {}), but must be flat or (elements, {})",
                       name, given.shape(0), given.shape(1), points);
    }
    if (given.itemsize() == sizeof(std::int32_t))
        return {name, std::span(static_cast<const std::int32_t*>(given.data()), given.size()),
                ranks};
    return {name, std::span(static_cast<const std::int64_t*>(given.data()), given.size()), ranks};
}

/// As `_drawing.Kernel`.
nb::list kernels_of(const detail::chain_plan& plan) {
    const auto& p = plan.program();
    const auto in_memory = [&](const std::set<int>& fields) {
        std::vector<std::string> names;
        for (const int f : fields) {
            const auto& one = p.fields[f];
            if (!one.constants && (one.what != detail::ir::field::kind::temporary ||
                                   std::ranges::count(plan.passed(), f) > 0))
                names.push_back(one.name);
        }
        return names;
    };
    nb::list kernels;
    for (const auto& stage : plan.stages()) {
        std::vector<std::string> steps;
        std::set<int> reads, writes;
        for (auto i = stage.first_step; i < stage.last_step; ++i) {
            steps.push_back(p.steps[i].name);
            for (const int f : p.steps[i].reads) {
                if (!writes.contains(f)) reads.insert(f);
            }
            writes.insert(p.steps[i].writes.begin(), p.steps[i].writes.end());
        }
        kernels.append(nb::make_tuple(p.sets[p.set_of(p.steps[stage.first_step])], steps,
                                      in_memory(reads), in_memory(writes), stage.bytes));
    }
    return kernels;
}

/// A chain with a plan for each place that its arrays have been in.
template <typename T>
class array_chain {
public:
    array_chain(const chain<T>& steps, const std::string& device, const chain_options& options)
        : steps_(steps), options_(options), placement_(device) {
        routes_.emplace_back(placement_.home(), plan_for(placement_.home()));
    }

    array_chain(const array_chain&) = delete;
    array_chain& operator=(const array_chain&) = delete;

    ~array_chain() {
        const without_gil released;
        for (const auto& way : routes_) {
            if (!way.arrays.is_host())
                wait_for_all_streams(detail::backend_of(*way.op.get_executor()));
        }
    }

    const ChainOperator<T>& first() const { return routes_.front().op; }
    const detail::ir::program& program() const { return detail::chain_access::program(steps_); }

    void apply(std::size_t elements, const named<T>& scalars, const nb::dict& arrays,
               nb::handle current_stream, bool wait) {
        const chain_operands operands(program(), arrays);
        const auto where = operands.where().value_or(location{});
        auto& way = route_for(where);
        const auto& op = way.op;
        const auto& backend = detail::backend_of(*op.get_executor());
        require_not_lost(backend);
        const auto stream = stream_for(where, current_stream);

        const without_gil released;
        std::optional<device_copies> copies;
        if (operands.need_copies(backend)) copies.emplace(op.get_executor());
        auto arguments = operands.arguments<T>(backend, copies ? &*copies : nullptr);
        for (const auto& [name, value] : scalars) arguments.emplace_back(name, value);

        if (where.is_host()) {
            op.apply(elements, arguments);
            if (copies) copies->bring_back();
            return;
        }
        std::unique_lock<std::mutex> turn;
        if (op.num_kernels() > 1) turn = way.turns.take(backend, stream);
        launch_on(backend, stream, wait, [&] { op.apply(elements, arguments); });
    }

    std::unique_ptr<array_binding<T>> bind(
        const named<std::size_t>& counts, const nb::dict& arrays,
        const named<std::pair<index_array, index_array>>& indices, const communicator& ranks) {
        std::vector<set_size> sizes;
        for (const auto& [name, elements] : counts) sizes.push_back({name, elements});
        std::vector<map_indices> maps;
        for (const auto& [name, given] : indices) {
            const auto& [places, owners] = given;
            maps.push_back(
                indices_for(program(), name, places,
                            {static_cast<const std::int32_t*>(owners.data()), owners.size()}));
        }
        chain_operands operands(program(), arrays);
        const auto& way = route_for(operands.where().value_or(placement_.home()));
        return array_binding<T>::create(way.op, steps_, std::move(operands), sizes, maps, ranks);
    }

    std::unique_ptr<allocated_array> allocate(const std::string& name, std::size_t elements) const {
        const auto& op = first();
        const int index = detail::find_field(program(), name);
        const bool integers = index >= 0 && !is_real(program().fields[index].element);
        const without_gil released;
        return std::make_unique<allocated_array>(
            integers ? allocated_array::storage(op.template allocate<std::int32_t>(name, elements))
                     : allocated_array::storage(op.allocate(name, elements)),
            op.get_executor(), placement_.home());
    }

    void synchronize() const {
        std::vector<std::shared_ptr<const Executor>> executors;
        for (const auto& way : routes_) executors.push_back(way.op.get_executor());
        const without_gil released;
        for (const auto& exec : executors) synchronize_all_streams(*exec);
    }

private:
    struct route {
        route(location where, ChainOperator<T> planned) : arrays(where), op(std::move(planned)) {}

        location arrays;
        ChainOperator<T> op;
        stream_turns turns;
    };

    ChainOperator<T> plan_for(location arrays) const {
        return interruptibly(
            [exec = placement_.executor_for(arrays), steps = steps_, options = options_] {
                return ChainOperator<T>(exec, steps, options);
            });
    }

    /// The GIL guards the list.
    route& route_for(location arrays) {
        for (auto& way : routes_) {
            if (way.arrays == arrays) return way;
        }
        auto planned = [&] {
            const without_gil released;
            return plan_for(arrays);
        }();
        return routes_.emplace_back(arrays, std::move(planned));
    }

    chain<T> steps_;
    chain_options options_;
    placement placement_;
    std::list<route> routes_;
};

template <typename T>
void add_operator_class(nb::module_& module, const char* name) {
    using planned = array_chain<T>;
    // The copy of the steps is made with the GIL, since another thread may add to them.
    const auto create = [](planned* self, chain<T> steps, const std::string& device,
                           std::size_t elements, bool fuse, double tuning_budget, bool use_database,
                           bool exact, bool repeatable) {
        const without_gil released;
        new (self) planned(steps, device,
                           {elements, fuse, tuning_budget, use_database, exact, repeatable});
    };
    const auto written = [](const planned& self) {
        std::vector<std::string> names;
        for (const auto& one : self.program().fields) {
            if (one.is_written) names.push_back(one.name);
        }
        return names;
    };
    const auto maps = [](bool only_halos) {
        return [only_halos](const planned& self) {
            std::vector<std::string> names;
            for (const auto& one : self.program().maps) {
                if (one.options.halo || !only_halos) names.push_back(one.name);
            }
            return names;
        };
    };
    immutable_class<planned>(module, name)
        .def("__init__", create)
        .def_prop_ro("device",
                     [](const planned& self) {
                         return detail::backend_of(*self.first().get_executor()).name();
                     })
        .def_prop_ro("num_kernels", [](const planned& self) { return self.first().num_kernels(); })
        .def_prop_ro("bytes_per_element",
                     [](const planned& self) { return self.first().bytes_per_element(); })
        .def_prop_ro("description",
                     [](const planned& self) { return self.first().get_description(); })
        .def_prop_ro("kernels",
                     [](const planned& self) {
                         return kernels_of(detail::chain_access::plan_of(self.first()));
                     })
        .def_prop_ro("ir", [](const planned& self) { return self.first().get_ir(); })
        .def_prop_ro("sources", [](const planned& self) { return self.first().get_sources(); })
        .def_prop_ro("written", written)
        .def_prop_ro("maps", maps(false))
        .def_prop_ro("halos", maps(true))
        .def_prop_ro("scalars", [](const planned& self) { return self.program().scalars; })
        .def("apply", &planned::apply)
        .def("bind", &planned::bind)
        .def("allocate", &planned::allocate)
        .def("synchronize", &planned::synchronize);
}

}  // namespace
}  // namespace sumac::python

void bind_chain_operator(nanobind::module_& module) {
    sumac::python::add_operator_class<float>(module, "ChainOperator32");
    sumac::python::add_operator_class<double>(module, "ChainOperator64");
}
