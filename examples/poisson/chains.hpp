#pragma once

// CEED's bake-off problems as chains: the operator, an iteration of conjugate gradients, the start
// and the error.

#include "element.hpp"

#include <sumac/chain.hpp>

#include <bit>
#include <string>

namespace poisson {

using chain = sumac::chain<double>;

/// BP1 is u = f, and BP3 and BP5 are -div grad u = f with u = 0 on the boundary.
struct problem {
    int number;
    unsigned order;
    bool stores_geometry;
    /// Whether some unknowns are other ranks'.
    bool has_halo;

    bool is_mass() const { return number == 1; }
    element shape() const {
        return {order, number == 5 ? lobatto_rule(order + 1) : gauss_rule(order + 2)};
    }
    /// The geometric factors at each point.
    std::size_t factors() const { return is_mass() ? 1 : 6; }
};

inline const sumac::array_options on_unknowns{.set = "unknowns"};
inline const sumac::array_options global{.set = "global",
                                         .layout = sumac::array_layout::element_major};

/// The variables of the global array `state`: r . r, its first value, and the steps taken.
enum state_variable : std::size_t { residual_squared, load_squared, steps_taken, state_size };

inline constexpr auto functions = R"(
    enum { residual_squared, load_squared, steps_taken };

    // Term t of an element's trilinear map multiplies the coordinates whose bits are set in t.
    typedef const real trilinear[8][3];

    // Row a of the adjugate is the determinant times the gradient of reference coordinate a.
    typedef struct { real adjugate[3][3], determinant; } jacobian;

    real dot(const real* a, const real* b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

    jacobian jacobian_at(trilinear c, const real* at) {
        real tangent[3][3];
        for (int i = 0; i < 3; ++i) {
            const real x = c[1][i] + at[2] * c[5][i], y = c[2][i] + at[2] * c[6][i];
            const real xy = c[3][i] + at[2] * c[7][i];
            tangent[0][i] = x + at[1] * xy;
            tangent[1][i] = y + at[0] * xy;
            tangent[2][i] = c[4][i] + at[0] * c[5][i] + at[1] * (c[6][i] + at[0] * c[7][i]);
        }
        jacobian j;
        for (int a = 0; a < 3; ++a) {
            const real *s = tangent[(a + 1) % 3], *t = tangent[(a + 2) % 3];
            for (int i = 0; i < 3; ++i)
                j.adjugate[a][i] = s[(i + 1) % 3] * t[(i + 2) % 3] - s[(i + 2) % 3] * t[(i + 1) % 3];
        }
        j.determinant = dot(j.adjugate[0], tangent[0]);
        return j;
    }

    // The manufactured solution u. The load f is `eigenvalue` times it.
    real solution_at(trilinear c, const real* at) {
        real u = 1;
        for (int i = 0; i < 3; ++i) {
            real x = 0;
            for (int t = 0; t < 8; ++t)
                x += c[t][i] * (t & 1 ? at[0] : 1) * (t & 2 ? at[1] : 1) * (t & 4 ? at[2] : 1);
            u *= wave(M_PI * x);
        }
        return u;
    }

    // Where entry (a, b) of a symmetric matrix is among its six.
    int packed(int a, int b) { return a == b ? a : 2 + a + b; })";

inline chain on_mesh(const problem& bp) {
    chain steps(sumac::array_layout::preferred);
    steps.set("unknowns").map("unknown_of", {.partial = true, .halo = bp.has_halo});
    steps.library(bp.is_mass() ? "const real eigenvalue = 1; real wave(real x) { return cos(x); }"
                               : "const real eigenvalue = 3 * M_PI * M_PI;"
                                 "real wave(real x) { return sin(x); }");
    steps.library(functions);
    return steps;
}

/// Adds the `place` and `weight` of each point, and each element's trilinear map `terms`.
inline void add_geometry(chain& steps, const element& shape) {
    matrix to_terms{8, 8, {}};
    for (std::size_t term = 0; term < 8; ++term) {
        for (std::size_t corner = 0; corner < 8; ++corner)
            to_terms.entries.push_back(
                {term, corner, std::popcount(term & ~corner) % 2 ? -0.125 : 0.125});
    }
    steps.constant("place", {shape.points, 3}, shape.places)
        .constant("weight", {shape.points}, shape.weights)
        .array("corners", {8, 3})
        .temporary("terms", {1, 3, 8})
        .product("terms", {{to_terms, "corners"}});
}

/// Takes a vector of unknowns to its values at the points. Returns their name.
inline std::string add_interpolation(chain& steps, const element& shape, const std::string& input) {
    std::string last = "nodal";
    steps.temporary(last, {shape.nodes}).gather(last, input, "unknown_of");
    for (std::size_t i = 0; i < shape.interpolation.size(); ++i) {
        const auto next = "interpolated_" + std::to_string(i + 1);
        const auto& a = shape.interpolation[i];
        steps.temporary(next, {a.rows}).product(next, {{a, last}});
        last = next;
    }
    return last;
}

/// Takes `weighted`, at the points, to its integral with each node's polynomial in each element.
/// Returns their name.
inline std::string add_integration(chain& steps, const element& shape) {
    std::string last = "weighted";
    for (auto i = shape.interpolation.size(); i > 0; --i) {
        const auto next = "integrated_" + std::to_string(i);
        const auto a = transposed(shape.interpolation[i - 1]);
        steps.temporary(next, {a.rows}).product(next, {{a, last}});
        last = next;
    }
    return last;
}

inline void add_mass(chain& steps, const problem& bp, const std::string& u) {
    if (bp.stores_geometry) {
        steps.pointwise("mass", {u, "factors"}, {"weighted"},
                        "weighted[0] = factors[0] * " + u + "[0];");
    } else {
        steps.pointwise(
            "mass", {u, "terms", "place", "weight"}, {"weighted"},
            "weighted[0] = weight[0] * jacobian_at(terms, place).determinant * " + u + "[0];");
    }
}

inline void add_flux(chain& steps, const problem& bp) {
    if (bp.stores_geometry) {
        steps.pointwise("diffusion", {"slope", "factors"}, {"flux"}, R"(
            for (int a = 0; a < 3; ++a) {
                flux[a][0] = factors[packed(a, 0)] * slope[0][0] +
                             factors[packed(a, 1)] * slope[1][0] +
                             factors[packed(a, 2)] * slope[2][0];
            })");
    } else {
        steps.pointwise("diffusion", {"slope", "terms", "place", "weight"}, {"flux"}, R"(
            const jacobian j = jacobian_at(terms, place);
            const real scale = weight[0] / j.determinant;
            real physical[3];
            for (int i = 0; i < 3; ++i) {
                physical[i] = scale * (j.adjugate[0][i] * slope[0][0] +
                                       j.adjugate[1][i] * slope[1][0] +
                                       j.adjugate[2][i] * slope[2][0]);
            }
            for (int a = 0; a < 3; ++a) flux[a][0] = dot(j.adjugate[a], physical);)");
    }
}

/// Returns the name of each element's part of `A input`. If asked, `energy = input . A input`:
/// summed over the points, it is known before the parts are assembled, and reads no vector.
inline std::string add_operator(chain& steps, const problem& bp, const std::string& input,
                                bool sums_energy) {
    const auto shape = bp.shape();
    if (bp.stores_geometry) {
        steps.array("factors", {shape.points, bp.factors()});
    } else {
        add_geometry(steps, shape);
    }
    const auto u = add_interpolation(steps, shape, input);
    const auto add_energy = [&](const std::vector<std::string>& reads, const std::string& source) {
        if (!sums_energy) return;
        steps.temporary("density", {shape.points}).temporary("energy", {}, global);
        steps.pointwise("energy_density", reads, {"density"}, source);
        steps.all_reduce("energy", "density", sumac::reduction::sum);
    };
    steps.temporary("weighted", {shape.points});
    if (bp.is_mass()) {
        add_mass(steps, bp, u);
        add_energy({u, "weighted"}, "density[0] = weighted[0] * " + u + "[0];");
    } else {
        steps.temporary("slope", {shape.points, 1, 3}).temporary("flux", {shape.points, 1, 3});
        steps.product("slope", {{shape.gradient, u}});
        add_flux(steps, bp);
        add_energy({"slope", "flux"},
                   "for (int a = 0; a < 3; ++a) density[0] += slope[a][0] * flux[a][0];");
        steps.product("weighted", {{transposed(shape.gradient), "flux"}});
    }
    return add_integration(steps, shape);
}

/// `ax = A x`.
inline chain operator_chain(const problem& bp) {
    auto steps = on_mesh(bp);
    steps.array("x", {}, on_unknowns).array("ax", {}, on_unknowns);
    steps.scatter_add("ax", add_operator(steps, bp, "x", false), "unknown_of", 0);
    return steps;
}

/// Once r . r is `goal` times its first value, x and r stay as they are. So the result does not
/// depend on how often the host looks.
inline chain iteration_chain(const problem& bp) {
    auto steps = on_mesh(bp);
    for (const auto* name : {"x", "r", "p"}) steps.array(name, {}, on_unknowns);
    for (const auto* name : {"length", "ap", "square"}) steps.temporary(name, {}, on_unknowns);
    for (const auto* name : {"alpha", "beta", "rr"}) steps.temporary(name, {}, global);
    steps.array("state", {1, state_size}, global).scalar("goal");
    steps.library(R"(
        real step_length(const real* state, real energy, real goal) {
            const real rr = state[residual_squared];
            return rr > goal * state[load_squared] ? rr / energy : 0;
        })");

    const auto parts = add_operator(steps, bp, "p", true);
    // Each unknown finds the step's length itself, which saves a kernel. Since that comes first,
    // the assembly waits for the energy too, and A p stays in registers.
    steps.pointwise("line_search", {"state", "energy"}, {"length"},
                    "length[0] = step_length(state, energy[0], goal);");
    steps.scatter_add("ap", parts, "unknown_of", 0);
    steps.pointwise("new_residual", {"r", "ap", "length"}, {"r", "square"}, R"(
        r[0] -= length[0] * ap[0];
        square[0] = r[0] * r[0];)");
    steps.all_reduce("rr", "square", sumac::reduction::sum);
    steps.pointwise("conjugation", {"state", "energy", "rr"}, {"state", "alpha", "beta"}, R"(
        alpha[0] = step_length(state, energy[0], goal);
        if (alpha[0] != 0) {
            beta[0] = rr[0] / state[residual_squared];
            state[residual_squared] = rr[0];
            state[steps_taken] += 1;
        })");
    // x moves here, where p is read anyway.
    steps.pointwise("new_direction", {"x", "r", "p", "alpha", "beta"}, {"x", "p"}, R"(
        x[0] += alpha[0] * p[0];
        p[0] = r[0] + beta[0] * p[0];)");
    return steps;
}

/// The geometric factors if they are stored, the load `b`, and `r`, `p` and `state` for x = 0.
inline chain start_chain(const problem& bp) {
    const auto shape = bp.shape();
    auto steps = on_mesh(bp);
    add_geometry(steps, shape);
    if (bp.stores_geometry) {
        steps.array("factors", {shape.points, bp.factors()});
        steps.pointwise(
            "geometry", {"terms", "place", "weight"}, {"factors"},
            bp.is_mass() ? "factors[0] = weight[0] * jacobian_at(terms, place).determinant;" : R"(
            const jacobian j = jacobian_at(terms, place);
            const real scale = weight[0] / j.determinant;
            for (int a = 0; a < 3; ++a) {
                for (int b = a; b < 3; ++b)
                    factors[packed(a, b)] = scale * dot(j.adjugate[a], j.adjugate[b]);
            })");
    }
    steps.temporary("weighted", {shape.points});
    steps.pointwise("load", {"terms", "place", "weight"}, {"weighted"}, R"(
        const real volume = weight[0] * jacobian_at(terms, place).determinant;
        weighted[0] = volume * eigenvalue * solution_at(terms, place);)");
    for (const auto* name : {"b", "r", "p"}) steps.array(name, {}, on_unknowns);
    steps.scatter_add("b", add_integration(steps, shape), "unknown_of", 0);
    steps.temporary("square", {1, state_size}, on_unknowns).array("state", {1, state_size}, global);
    steps.pointwise("first_residual", {"b"}, {"r", "p", "square"}, R"(
        r[0] = p[0] = b[0];
        square[residual_squared] = square[load_squared] = b[0] * b[0];)");
    steps.all_reduce("state", "square", sumac::reduction::sum);
    return steps;
}

/// The squares of the L2 error of `x`, and of `b - ax`. It takes more points than any problem
/// does, since the error is unusually small at a problem's own.
inline chain error_chain(const problem& bp) {
    const element shape(bp.order, gauss_rule(bp.order + 3));
    auto steps = on_mesh(bp);
    for (const auto* name : {"x", "b", "ax"}) steps.array(name, {}, on_unknowns);
    steps.array("error", {}, global).array("residual", {}, global);
    add_geometry(steps, shape);
    const auto u = add_interpolation(steps, shape, "x");
    steps.temporary("density", {shape.points}).temporary("square", {}, on_unknowns);
    steps.pointwise("error_density", {u, "terms", "place", "weight"}, {"density"},
                    "const real e = " + u + R"([0] - solution_at(terms, place);
        density[0] = weight[0] * jacobian_at(terms, place).determinant * e * e;)");
    steps.all_reduce("error", "density", sumac::reduction::sum);
    steps.pointwise("residual_square", {"b", "ax"}, {"square"},
                    "square[0] = (b[0] - ax[0]) * (b[0] - ax[0]);");
    steps.all_reduce("residual", "square", sumac::reduction::sum);
    return steps;
}

}  // namespace poisson
