#include "bound_chain.hpp"

#include "bindings.hpp"
#include "chain/chain_access.hpp"
#include "gil.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

namespace sumac::python {

template <typename T>
array_binding<T>::family::~family() {
    const without_gil released;
    wait_for_all_streams(detail::backend_of(*exec));
}

template <typename T>
std::unique_ptr<array_binding<T>> array_binding<T>::create(const ChainOperator<T>& op,
                                                           const chain<T>& steps,
                                                           chain_operands operands,
                                                           const std::vector<set_size>& sizes,
                                                           const std::vector<map_indices>& maps,
                                                           const communicator& ranks) {
    const auto& backend = detail::backend_of(*op.get_executor());
    auto bound = [&] {
        const without_gil released;
        return op.bind(sizes, operands.arguments<T>(backend, nullptr), maps, ranks);
    }();
    std::shared_ptr<family> shared(new family{steps, op.get_executor(), *operands.where()});
    return std::unique_ptr<array_binding>(
        new array_binding(std::move(bound), std::move(operands), std::move(shared)));
}

template <typename T>
std::unique_ptr<array_binding<T>> array_binding<T>::replace(const nanobind::dict& arrays) const {
    const auto& backend = detail::backend_of(*family_->exec);
    require_not_lost(backend);
    chain_operands operands(detail::chain_access::program(family_->steps), arrays);
    operands.complete_from(operands_);
    auto bound = [&] {
        const without_gil released;
        return bound_.with(operands.arguments<T>(backend, nullptr));
    }();
    return std::unique_ptr<array_binding>(
        new array_binding(std::move(bound), std::move(operands), family_));
}

template <typename T>
void array_binding<T>::launch(const std::vector<T>& scalars, nanobind::handle current_stream,
                              std::optional<std::uintptr_t> stream, std::string_view set,
                              std::size_t first, std::optional<std::size_t> count) const {
    require_not_lost(detail::backend_of(*family_->exec));
    if (!stream && !family_->where.is_host()) stream = stream_for(family_->where, current_stream);
    launch_options options{.set = set, .first = first};
    if (stream) options.queue = reinterpret_cast<void*>(*stream);
    if (count) options.count = *count;

    const without_gil released;
    const std::lock_guard lock(family_->launching);
    bound_.launch(scalars, options);
}

template <typename T>
array_binding<T>::graph::graph(const std::vector<const array_binding*>& launches) {
    std::vector<bound_chain<T>> bound;
    for (const auto* one : launches) {
        bound.push_back(one->bound_);
        turns_.emplace(one->family_, &one->family_->launching);
    }
    graph_.emplace(bound);
    exec_ = launches.front()->family_->exec;
    where_ = launches.front()->family_->where;
}

template <typename T>
array_binding<T>::graph::~graph() {
    const without_gil released;
    wait_for_all_streams(detail::backend_of(*exec_));
    graph_.reset();
}

template <typename T>
void array_binding<T>::graph::launch(const std::vector<T>& scalars,
                                     nanobind::handle current_stream) const {
    require_not_lost(detail::backend_of(*exec_));
    std::optional<void*> stream;
    if (!where_.is_host()) stream = reinterpret_cast<void*>(stream_for(where_, current_stream));

    const without_gil released;
    std::vector<std::unique_lock<std::mutex>> locks;
    locks.reserve(turns_.size());
    for (const auto& turn : turns_) locks.emplace_back(*turn);
    graph_->launch(scalars, stream);
}

template class array_binding<float>;
template class array_binding<double>;

namespace {

template <typename T>
void add_binding_class(nanobind::module_& module, const char* name, const char* graph_name) {
    using nanobind::arg;
    using graph = typename array_binding<T>::graph;
    unpicklable_class<graph>(module, graph_name).def("launch", &graph::launch);
    unpicklable_class<array_binding<T>>(module, name)
        .def_prop_ro("allocated_bytes", &array_binding<T>::allocated_bytes)
        .def_static("graph_of",
                    [](const std::vector<const array_binding<T>*>& launches) {
                        return std::make_unique<graph>(launches);
                    })
        .def("replace", &array_binding<T>::replace)
        .def("launch", &array_binding<T>::launch, arg(), arg(), arg().none(), arg(), arg(),
             arg().none());
}

}  // namespace
}  // namespace sumac::python

void bind_bound_chain(nanobind::module_& module) {
    sumac::python::add_binding_class<float>(module, "BoundChain32", "ChainGraph32");
    sumac::python::add_binding_class<double>(module, "BoundChain64", "ChainGraph64");
}
