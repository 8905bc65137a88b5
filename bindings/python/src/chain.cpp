#include <sumac/array.hpp>
#include <sumac/chain.hpp>

#include "bindings.hpp"
#include "fork.hpp"
#include "gil.hpp"
#include "matrix.hpp"
#include "operand.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <list>
#include <mutex>
#include <thread>

namespace sumac::python {
namespace {

namespace nb = nanobind;

/// A caller's array with the function that exports it.
using shared_array = std::pair<nb::handle, nb::handle>;

/// Copies of arrays on the host, for one call on a device.
class device_copies {
public:
    explicit device_copies(std::shared_ptr<const Executor> exec) : exec_(std::move(exec)) {}

    template <typename T>
    matrix_view<T> add(std::string_view name, const detail::any_view& host, bool written) {
        // The plan sees only the copies, which never overlap.
        const detail::used_memory added{name, detail::footprint_of(name, host, sizeof(T)), written};
        require_apart(added, originals_);
        originals_.push_back(added);

        const std::size_t bytes = host.cols * sizeof(T);
        auto* data = memory_.emplace_back(exec_, host.rows * bytes).get_data();
        if (data)
            detail::backend_of(*exec_).copy(
                {data, host.data, bytes, host.rows, bytes, host.ld * sizeof(T)});
        if (data && written)
            results_.push_back(
                {const_cast<void*>(host.data), data, bytes, host.rows, host.ld * sizeof(T), bytes});
        return {reinterpret_cast<T*>(data), host.rows, host.cols};
    }

    void bring_back() const {
        for (const auto& region : results_) detail::backend_of(*exec_).copy(region);
        exec_->synchronize();
    }

private:
    std::shared_ptr<const Executor> exec_;
    std::vector<detail::used_memory> originals_;
    std::list<array<std::byte>> memory_;
    std::vector<detail::copy_region> results_;
};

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

/// A chain with a plan for each place that its arrays have been in.
template <typename T>
class array_chain {
public:
    array_chain(const chain<T>& steps, const std::string& device, std::size_t elements, bool fuse)
        : steps_(steps), options_{elements, fuse}, placement_(device) {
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

    void apply(std::size_t elements, const std::vector<std::pair<std::string, T>>& scalars,
               const std::vector<std::tuple<std::string, shared_array, bool>>& arrays,
               const std::vector<std::tuple<std::string, shared_array, shared_array>>& gathered,
               nb::handle current_stream, bool wait) {
        std::list<operand> shared;
        const auto share = [&](const std::string& name, const shared_array& given,
                               std::optional<detail::precision> type, bool written) {
            const auto& last =
                shared.emplace_back(name.c_str(), given.first, given.second, type,
                                    written ? operand::access::write : operand::access::read);
            if (last.where != shared.front().where) {
                throw std::invalid_argument(name + " is on " + last.where.name() +
                                            ", but other arrays are on " +
                                            shared.front().where.name());
            }
        };
        for (const auto& [name, values, written] : arrays)
            share(name, values, detail::precision_of<T>, written);
        for (const auto& [name, source, indices] : gathered) {
            share(name, source, detail::precision_of<T>, false);
            if (const auto& view = shared.back().view; view.rows > 1 && view.ld != view.cols) {
                throw std::invalid_argument("the source of " + name + " is not contiguous");
            }
            share(name, indices, std::nullopt, false);
        }
        const auto where = shared.empty() ? location{} : shared.front().where;
        auto& way = route_for(where);
        const auto& op = way.op;
        const auto& backend = detail::backend_of(*op.get_executor());
        require_not_lost(backend);
        const auto stream = stream_for(where, current_stream);

        const without_gil released;
        std::optional<device_copies> copies;
        if (where.is_host() && !backend.space().is_host()) copies.emplace(op.get_executor());
        auto next = shared.begin();
        const auto view = [&]<typename Value>(Value, std::string_view name, bool written) {
            const auto& given = next++->view;
            return copies ? copies->add<Value>(name, given, written)
                          : matrix_view(static_cast<Value*>(const_cast<void*>(given.data)),
                                        given.rows, given.cols, given.ld);
        };
        std::vector<chain_argument<T>> arguments;
        arguments.reserve(scalars.size() + arrays.size() + gathered.size());
        for (const auto& [name, value] : scalars) arguments.emplace_back(name, value);
        for (const auto& [name, values, written] : arrays)
            arguments.emplace_back(name, view(T{}, name, written));
        for (const auto& [name, values, indices] : gathered) {
            const auto source = view(T{}, name, false);
            arguments.emplace_back(name, std::span(source.data, source.rows * source.cols),
                                   view(std::size_t{}, name, false));
        }

        if (where.is_host()) {
            op.apply(elements, arguments);
            if (copies) copies->bring_back();
            return;
        }
        std::unique_lock<std::mutex> turn;
        if (op.num_kernels() > 1) turn = way.turns.take(backend, stream);
        launch_on(backend, stream, wait, [&] { op.apply(elements, arguments); });
    }

private:
    struct route {
        route(location where, ChainOperator<T> planned) : arrays(where), op(std::move(planned)) {}

        location arrays;
        ChainOperator<T> op;
        stream_turns turns;
    };

    ChainOperator<T> plan_for(location arrays) const {
        return {placement_.executor_for(arrays), steps_, options_};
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
void bind_precision(nb::module_& module, const char* chain_name, const char* operator_name) {
    // Each method returns a longer chain, which shares the steps of this one.
    using steps = chain<T>;
    const auto declaring = [](steps& (steps::*declare)(const std::string&, const array_shape&)) {
        return [declare](const steps& self, const std::string& name, std::size_t points,
                         std::size_t variables, std::size_t components) -> steps {
            return (steps(self).*declare)(name, {points, variables, components});
        };
    };
    immutable_class<steps>(module, chain_name)
        .def(nb::init<std::size_t>())
        .def("array", declaring(&steps::array))
        .def("temporary", declaring(&steps::temporary))
        .def("gathered", declaring(&steps::gathered))
        .def("scalar",
             [](const steps& self, const std::string& name) -> steps {
                 return steps(self).scalar(name);
             })
        .def(
            "product",
            [](const steps& self, const std::string& output,
               const std::vector<std::pair<constant_matrix, std::string>>& given, T beta) -> steps {
                std::vector<typename steps::term> terms;
                terms.reserve(given.size());
                for (const auto& [matrix, input] : given)
                    terms.push_back({entries_of<T>(matrix.values), input});
                return steps(self).product(output, terms, beta);
            })
        .def("pointwise",
             [](const steps& self, const std::string& name, const std::vector<std::string>& reads,
                const std::vector<std::string>& writes, const std::string& source) -> steps {
                 return steps(self).pointwise(name, reads, writes, source);
             })
        .def(
            "plan",
            [](const steps& self, const std::string& device, std::size_t elements, bool fuse) {
                const without_gil released;
                return new array_chain<T>(self, device, elements, fuse);
            },
            nb::rv_policy::take_ownership);

    using planned = array_chain<T>;
    immutable_class<planned>(module, operator_name)
        .def_prop_ro("device",
                     [](const planned& self) {
                         return detail::backend_of(*self.first().get_executor()).name();
                     })
        .def_prop_ro("num_kernels", [](const planned& self) { return self.first().num_kernels(); })
        .def_prop_ro("bytes_per_element",
                     [](const planned& self) { return self.first().bytes_per_element(); })
        .def_prop_ro("description",
                     [](const planned& self) { return self.first().get_description(); })
        .def("apply", &planned::apply);
}

}  // namespace
}  // namespace sumac::python

void bind_chain(nanobind::module_& module) {
    sumac::python::bind_precision<float>(module, "Chain32", "ChainOperator32");
    sumac::python::bind_precision<double>(module, "Chain64", "ChainOperator64");
}
