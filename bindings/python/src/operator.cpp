#include "bindings.hpp"
#include "gil.hpp"
#include "interruptible.hpp"
#include "matrix.hpp"
#include "operand.hpp"
#include "operator/plan.hpp"
#include "split/team.hpp"

#include <nanobind/stl/string.h>

#include <list>

namespace sumac::python {
namespace {

namespace nb = nanobind;

/// An operator with a plan for each place that its operands have been in.
class array_operator {
public:
    array_operator(constant_matrix a, const std::string& device, double alpha, double beta,
                   std::size_t columns, double tuning_budget, bool use_database, bool exact)
        : a_(std::make_shared<constant_matrix>(std::move(a))),
          alpha_(a_->rounded(alpha)),
          beta_(a_->rounded(beta)),
          options_{columns, tuning_budget, use_database, exact},
          placement_(device) {
        routes_.push_back(plan_route(placement_.home()));
    }

    array_operator(const array_operator&) = delete;
    array_operator& operator=(const array_operator&) = delete;

    ~array_operator() {
        const without_gil released;  // a stream may be waiting for a Python callback
        for (const auto& way : routes_) {
            if (!way.arrays.is_host()) wait_for_all_streams(way.planned->backend());
        }
    }

    std::string device() const { return detail::backend_of(placement_.first()).name(); }

    nb::dict kernels() const {
        nb::dict names;
        for (const auto& way : routes_) {
            names[way.planned->backend().name().c_str()] = way.planned->kernel_name();
        }
        return names;
    }

    void apply(nb::handle b_array, nb::handle export_b, nb::handle c_array, nb::handle export_c,
               nb::handle current_stream, bool wait) {
        const operand b("B", b_array, export_b, dtype_of(a_->type), operand::access::read);
        const operand c("out", c_array, export_c, dtype_of(a_->type), operand::access::write);
        if (b.where != c.where) {
            throw std::invalid_argument("B is on " + b.where.name() + ", but out is on " +
                                        c.where.name());
        }
        const auto& way = route_for(b.where);
        const auto& planned = *way.planned;
        const auto args = checked_operands(planned.task(), b.view, c.view);
        require_not_lost(planned.backend());
        const auto stream = stream_for(b.where, current_stream);

        const without_gil released;
        if (way.pipeline) {
            way.pipeline->run(args);
        } else if (b.where.is_host()) {
            planned.launch(args);
        } else {
            launch_on(planned.backend(), stream, wait, [&] { planned.launch(args); });
        }
    }

private:
    struct route {
        location arrays;
        const detail::plan* planned;
        /// One of these two owns the plan. The pipeline takes arrays on the host through a GPU.
        std::unique_ptr<detail::plan> direct;
        std::unique_ptr<detail::team> pipeline;
    };

    route plan_route(location arrays) const {
        auto planned = interruptibly([exec = placement_.executor_for(arrays), a = a_,
                                      alpha = alpha_, beta = beta_, options = options_] {
            return std::make_unique<detail::plan>(exec, a->values, alpha, beta, a->type, options);
        });
        route way{arrays, planned.get()};
        if (arrays.is_host() && !planned->backend().space().is_host()) {
            std::vector<std::unique_ptr<detail::Member>> members;
            members.push_back(detail::make_member(std::move(planned)));
            way.pipeline = std::make_unique<detail::team>(way.planned->task(), std::move(members));
        } else {
            way.direct = std::move(planned);
        }
        return way;
    }

    /// The GIL guards the list. Threads that plan at once each add a route, and the first is used.
    const route& route_for(location arrays) {
        for (const auto& way : routes_) {
            if (way.arrays == arrays) return way;
        }
        routes_.push_back([&] {
            const without_gil released;
            return plan_route(arrays);
        }());
        return route_for(arrays);
    }

    std::shared_ptr<const constant_matrix> a_;
    double alpha_, beta_;
    plan_options options_;
    placement placement_;
    std::list<route> routes_;
};

}  // namespace
}  // namespace sumac::python

void bind_operator(nanobind::module_& module) {
    using namespace sumac::python;
    immutable_class<array_operator>(module, "Operator")
        .def(nb::init<const constant_matrix&, const std::string&, double, double, std::size_t,
                      double, bool, bool>(),
             nb::call_guard<without_gil>())
        .def_prop_ro("device", &array_operator::device)
        .def_prop_ro("kernels", &array_operator::kernels)
        .def("apply", &array_operator::apply);
}
