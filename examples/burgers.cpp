// The tutorial's solver: Burgers' equation by DG, with faces, boundaries and an adaptive step.
//
//     c++ -std=c++20 burgers.cpp $(pkg-config --cflags --libs sumac) && ./a.out

#include <sumac/sumac.hpp>

#include <algorithm>
#include <cmath>
#include <iostream>

int main() try {
    constexpr int n = 50;
    constexpr double h = 1.0 / n;
    const std::vector volume{-3 / h, -4 / h, 1 / h, 1 / h, 0.0, -1 / h, -1 / h, 4 / h, 3 / h};
    const std::vector lift{6 / h, 0.0, 0.0, 0.0, 0.0, -6 / h};

    sumac::chain<double> steps(sumac::array_layout::preferred);
    steps.array("u", {3});

    steps.set("faces").map("left_of", {.partial = true}).map("right_of", {.partial = true});
    steps.temporary("left", {1}, {.set = "faces"}).temporary("right", {1}, {.set = "faces"});
    steps.gather("left", "u", "left_of").gather("right", "u", "right_of");

    steps.scalar("t").array("kind", {1}, {.set = "faces", .integers = true});
    steps.temporary("common", {1}, {.set = "faces"});
    steps.pointwise("rusanov", {"left", "right", "kind"}, {"common"}, R"(
        enum { interior, inflow, outflow };
        const real l = kind[0] == inflow ? 1 / (1 + t) : left[0];
        const real r = kind[0] == outflow ? l : right[0];
        common[0] = (l * l + r * r) / 4 - max(abs(l), abs(r)) * (r - l) / 2;)");

    steps.map("face_of").temporary("ends", {2}).temporary("flux", {3}).temporary("rate", {3});
    steps.gather("ends", "common", "face_of");
    steps.pointwise("burgers", {"u"}, {"flux"}, "flux[0] = u[0] * u[0] / 2;");
    steps.product("rate", {{sumac::to_sparse<double>({volume.data(), 3, 3}), "flux"},
                           {sumac::to_sparse<double>({lift.data(), 3, 2}), "ends"}});

    steps.scalar("dt").scalar("a").scalar("b").array("change", {3});
    steps.temporary("speed", {3}).array("fastest", {1}, {.set = "global"});
    steps.pointwise("update", {"u", "change", "rate"}, {"u", "change", "speed"}, R"(
        change[0] = a * change[0] + dt * rate[0];
        u[0] += b * change[0];
        speed[0] = abs(u[0]);)");
    steps.reduce("fastest", "speed", sumac::reduction::max);

    const auto exec = sumac::make_executor("auto");
    const sumac::ChainOperator<double> op(exec, steps);

    std::vector<double> first;
    std::vector<std::int32_t> left_of{-1}, right_of, face_of, kinds(n + 1);
    for (int e = 0; e < n; ++e) {
        for (const double point : {0.0, 0.5, 1.0}) first.push_back(1 + h * (e + point));
        right_of.push_back(3 * e);
        left_of.push_back(3 * e + 2);
        face_of.insert(face_of.end(), {e, e + 1});
    }
    right_of.push_back(-1);
    kinds.front() = 1;
    kinds.back() = 2;

    auto u = op.allocate("u", n), change = op.allocate("change", n);
    auto fastest = op.allocate("fastest", 1);
    auto kind = op.allocate<std::int32_t>("kind", n + 1);
    u.copy_from(first);
    kind.copy_from(kinds);
    const auto stage =
        op.bind({{"elements", n}, {"faces", n + 1}},
                {{"u", u}, {"change", change}, {"kind", kind}, {"fastest", fastest}},
                {{"left_of", left_of}, {"right_of", right_of}, {"face_of", face_of}});

    const double a[] = {0, -5. / 9, -153. / 128}, b[] = {1. / 3, 15. / 16, 8. / 15};
    const double c[] = {0, 1. / 3, 3. / 4};
    for (double t = 0, speed = 2; t < 1; fastest.copy_to({&speed, 1})) {
        const double dt = std::min(0.2 * h / speed, 1 - t);
        for (int k = 0; k < 3; ++k) stage.launch({t + c[k] * dt, dt, a[k], b[k]});
        t += dt;
    }

    std::vector<double> last(first.size());
    u.copy_to(last);
    const auto is_close = [](double x, double start) { return std::abs(x - start / 2) < 1e-6; };
    const bool is_right = std::ranges::equal(last, first, is_close);
    std::cout << (is_right ? "Right" : "Wrong") << " to 1e-6 on " << exec->get_description()
              << '\n';
    return is_right ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
