#pragma once

// A problem's arrays on the device, and the chains bound to them.

#include "chains.hpp"
#include "mesh.hpp"

#include <algorithm>
#include <optional>

namespace poisson {

class solver {
public:
    using plan = sumac::ChainOperator<double>;

    struct progress {
        long iterations;
        /// |r| / |b|, by the recurrence.
        double residual;
        double seconds_per_iteration;
    };

    struct errors {
        double l2;
        /// |b - A x| / |b|.
        double residual;
    };

    /// Refers to `grid`. The options are for the operator and the iteration.
    solver(const std::shared_ptr<const sumac::Executor>& exec, const problem& bp, const mesh& grid,
           const sumac::chain_options& options)
        : apply(exec, operator_chain(bp), options),
          iteration(exec, iteration_chain(bp), options),
          exec_(exec),
          bp_(bp),
          grid_(grid),
          start_(exec, start_chain(bp)),
          corners_(start_.allocate("corners", grid.elements)),
          b_(start_.allocate("b", grid.unknowns)),
          x_(b_),
          ax_(b_),
          r_(b_),
          p_(b_),
          state_(exec, state_size) {
        corners_.copy_from(grid.corners);
        if (bp.stores_geometry) factors_ = start_.allocate("factors", grid.elements);
        arguments arrays{{"corners", corners_}, {"b", b_}, {"r", r_}, {"p", p_}, state()};
        if (factors_) arrays.push_back(geometry());
        bind(start_, arrays).launch();
    }

    /// Iterates until the residual has fallen by `tolerance`, or `limit` times.
    progress solve(double tolerance, long limit) {
        const sumac::chain_graph<double> step(
            {bind(iteration, {{"x", x_}, {"r", r_}, {"p", p_}, geometry(), state()})});
        // A goal that is met changes nothing, and keeps the cost of a first launch out of the time.
        step.launch({1.0});

        constexpr long between_looks = 25;
        const double goal = tolerance * tolerance;
        const sumac::timer clock(exec_);
        std::vector<double> now;
        long launched = 0;
        do {
            for (const long end = launched + std::min(between_looks, limit - launched);
                 launched < end; ++launched)
                step.launch({goal});
            now = state_.to_vector();
        } while (launched < limit && now[residual_squared] > goal * now[load_squared]);
        return {static_cast<long>(now[steps_taken]),
                std::sqrt(now[residual_squared] / now[load_squared]),
                grid_.job.mean(clock.seconds()) / static_cast<double>(launched)};
    }

    /// Its launches apply the operator to the solution.
    sumac::bound_chain<double> bind_operator() {
        return bind(apply, {{"x", x_}, {"ax", ax_}, geometry()});
    }

    /// Needs a launch of the operator after `solve`.
    errors measure_errors() {
        sumac::array<double> error(exec_, 1), residual(exec_, 1);
        const auto sums =
            bind(plan(exec_, error_chain(bp_)), {{"x", x_},
                                                 {"b", b_},
                                                 {"ax", ax_},
                                                 {"corners", corners_},
                                                 {"error", std::span(error.get_data(), 1)},
                                                 {"residual", std::span(residual.get_data(), 1)}});
        sums.launch();
        return {std::sqrt(error.to_vector()[0]),
                std::sqrt(residual.to_vector()[0] / state_.to_vector()[load_squared])};
    }

    plan apply, iteration;

private:
    using argument = sumac::chain_argument<double>;
    using arguments = std::vector<argument>;

    argument geometry() {
        return factors_ ? argument("factors", *factors_) : argument("corners", corners_);
    }
    argument state() { return {"state", std::span(state_.get_data(), state_size)}; }

    sumac::bound_chain<double> bind(const plan& steps, const arguments& arrays) const {
        return steps.bind({{"elements", grid_.elements}, {"unknowns", grid_.unknowns}}, arrays,
                          {{"unknown_of", grid_.unknown_of, grid_.owners}}, grid_.job.communicator);
    }

    std::shared_ptr<const sumac::Executor> exec_;
    problem bp_;
    const mesh& grid_;
    plan start_;
    sumac::chain_array<double> corners_, b_, x_, ax_, r_, p_;
    std::optional<sumac::chain_array<double>> factors_;
    sumac::array<double> state_;
};

}  // namespace poisson
