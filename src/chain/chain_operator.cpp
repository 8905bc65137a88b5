#include <sumac/chain.hpp>

#include "chain/chain_access.hpp"
#include "operator/operand_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bitset>
#include <cstring>
#include <stdexcept>

namespace sumac {
namespace {

using namespace detail;

std::vector<chain_part> checked_partition(const std::shared_ptr<const Executor>& exec,
                                          const chain_task& task, bool fuse) {
    if (!exec) throw std::invalid_argument("a chain was given a null executor");
    const bool has_effect = std::any_of(
        task.fields.begin(), task.fields.end(),
        [](const field& one) { return one.what == field::kind::array && one.is_written; });
    if (!has_effect)
        throw std::invalid_argument(
            "the chain has no effect: no step writes an array that is not a temporary");
    return partition_chain(task, backend_of(*exec).fuser(), fuse);
}

/// Collects and checks the arguments of one call.
class argument_binder {
public:
    argument_binder(const chain_plan& planned, std::size_t elements)
        : task_(planned.task()),
          backend_(backend_of(*planned.executor())),
          size_(size_of(task_.type)) {
        args_.elements = elements;
    }

    void bind_scalar(std::string_view name, const void* value) {
        const std::size_t index =
            std::find(task_.scalars.begin(), task_.scalars.end(), name) - task_.scalars.begin();
        if (index == task_.scalars.size()) refuse("the chain has no scalar '{}'", name);
        mark(max_fields + index, name);
        std::memcpy(&args_.frame.scalars[index * size_], value, size_);
    }

    void bind_array(std::string_view name, const any_view& view, bool writable) {
        const auto index = find(name, field::kind::array);
        const auto& one = task_.fields[index];
        if (one.is_written && !writable)
            refuse("'{}' is written, but was given as read-only", name);
        add_memory(name, used_part(one, view, one.variables), size_, one.is_written);
        args_.data[index] = const_cast<void*>(view.data);
        args_.frame.ld[index] = view.ld;
    }

    void bind_gathered(std::string_view name, const any_view& source, const any_view& indices) {
        const auto index = find(name, field::kind::gathered);
        const auto& one = task_.fields[index];
        const auto extent = task_.columns_for(1, one.variables);
        if (source.cols < extent && args_.elements > 0) {
            refuse("the source of '{}' has {} values, but one point spans {}", name, source.cols,
                   extent);
        }
        add_memory(name, source, size_, false);
        add_memory(name, used_part(one, indices, 1), sizeof(std::size_t), false);
        args_.data[index] = const_cast<void*>(source.data);
        args_.indices[index] = static_cast<const std::size_t*>(indices.data);
        args_.frame.ld[index] = indices.ld;
        args_.frame.reach[index] = source.cols + 1 - extent;
    }

    const chain_operands& finish() const {
        for (std::size_t index = 0; index < task_.fields.size(); ++index) {
            const auto& one = task_.fields[index];
            if (!given_[index] && one.what != field::kind::temporary)
                refuse("the array '{}' is missing", one.name);
        }
        for (std::size_t index = 0; index < task_.scalars.size(); ++index) {
            if (!given_[max_fields + index])
                refuse("the scalar '{}' is missing", task_.scalars[index]);
        }
        return args_;
    }

private:
    void mark(std::size_t slot, std::string_view name) {
        if (given_[slot]) refuse("'{}' is given twice", name);
        given_[slot] = true;
    }

    std::size_t find(std::string_view name, field::kind what) {
        for (std::size_t index = 0; index < task_.fields.size(); ++index) {
            if (task_.fields[index].name != name || task_.fields[index].what != what) continue;
            mark(index, name);
            return index;
        }
        refuse("the chain takes no {} array '{}'",
               what == field::kind::gathered ? "gathered" : "plain", name);
    }

    any_view used_part(const field& one, const any_view& view, int variables) const {
        if (std::cmp_not_equal(view.rows, one.rows()))
            refuse("'{}' has {} rows, but needs {}", one.name, view.rows, one.rows());
        if (view.cols / variables < args_.elements ||
            view.cols < task_.columns_for(args_.elements, variables)) {
            refuse("'{}' has {} columns, but {} elements need {}", one.name, view.cols,
                   args_.elements, task_.columns_for(args_.elements, variables));
        }
        return {view.data, view.rows, task_.columns_for(args_.elements, variables), view.ld};
    }

    void add_memory(std::string_view name, const any_view& view, std::size_t size, bool written) {
        const used_memory added{name, footprint_of(name, view, size), written};
        if (args_.elements > 0) require_reachable(backend_, name, view.data);
        require_apart(added, std::span(memory_).first(count_));
        memory_[count_++] = added;
    }

    const chain_task& task_;
    const Backend& backend_;
    std::size_t size_;
    chain_operands args_{};
    std::bitset<max_fields + max_scalars> given_;
    std::array<used_memory, 2 * max_fields> memory_;
    std::size_t count_ = 0;
};

template <typename T>
any_view untyped(const matrix_view<T>& view) {
    return {view.data, view.rows, view.cols, view.ld};
}

}  // namespace

template <typename T>
ChainOperator<T>::ChainOperator(std::shared_ptr<const Executor> exec, const chain<T>& steps,
                                const chain_options& options) {
    const auto& task = chain_access::task(steps);
    const auto parts = checked_partition(exec, *task, options.fuse);
    plan_ = std::make_shared<chain_plan>(std::move(exec), task, parts, options.elements);
}

template <typename T>
void ChainOperator<T>::apply(std::size_t elements,
                             std::span<const chain_argument<T>> arguments) const {
    using kind = typename chain_argument<T>::kind;
    argument_binder binder(*plan_, elements);
    for (const auto& one : arguments) {
        if (one.kind_ == kind::scalar) {
            binder.bind_scalar(one.name_, &one.scalar_);
        } else if (one.kind_ == kind::gathered) {
            binder.bind_gathered(one.name_, untyped(one.values_), untyped(one.indices_));
        } else {
            binder.bind_array(one.name_, untyped(one.values_), one.kind_ == kind::writable);
        }
    }
    plan_->launch(binder.finish());
}

template <typename T>
const std::shared_ptr<const Executor>& ChainOperator<T>::get_executor() const noexcept {
    return plan_->executor();
}

template <typename T>
std::size_t ChainOperator<T>::num_kernels() const noexcept {
    return plan_->kernel_count();
}

template <typename T>
std::size_t ChainOperator<T>::bytes_per_element() const noexcept {
    return plan_->bytes();
}

template <typename T>
const std::string& ChainOperator<T>::get_description() const noexcept {
    return plan_->description();
}

template class ChainOperator<float>;
template class ChainOperator<double>;

}  // namespace sumac
