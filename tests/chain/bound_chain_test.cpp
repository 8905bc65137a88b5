#include "support/executors.hpp"
#include "support/spans.hpp"

#include <cmath>
#include <numeric>
#include <random>

namespace sumac::test {
namespace {

/// Each face takes a point of the elements, and scales it.
chain<double> scaled_face_values() {
    chain<double> steps(array_layout::element_major);
    steps.set("faces").map("m").scalar("factor").array("x", {2}).array("y", {1}, {"faces"});
    steps.temporary("t", {1}, {"faces"}).gather("t", "x", "m");
    return steps.pointwise("scale", {"t"}, {"y"}, "y[0] = factor * t[0];");
}

/// Adds the elements' points to nodes, and takes their sum, minimum and maximum.
chain<double> assembly_with_totals() {
    chain<double> steps(array_layout::element_major);
    steps.set("nodes").map("m").array("x", {2}).array("y", {1}, {"nodes"});
    for (const char* name : {"total", "least", "most"}) steps.array(name, {}, {"global"});
    steps.scatter_add("y", "x", "m", 0).reduce("total", "x", reduction::sum);
    return steps.reduce("least", "x", reduction::min).reduce("most", "x", reduction::max);
}

struct assembled {
    std::vector<double> nodes;
    double total, least, most;

    bool operator==(const assembled&) const = default;
};

assembled assemble_with(const ChainOperator<double>& op, const std::vector<double>& values,
                        const std::vector<std::int32_t>& map, std::size_t nodes) {
    array<double> x(op.get_executor(), values), y(op.get_executor(), std::vector<double>(nodes, 9));
    array<double> totals(op.get_executor(), {9, 9, 9});
    const auto total = [&](std::size_t i) { return whole_span(totals).subspan(i, 1); };
    op.bind({{"elements", values.size() / 2}, {"nodes", nodes}},
            {{"x", whole_span(x)},
             {"y", whole_span(y)},
             {"total", total(0)},
             {"least", total(1)},
             {"most", total(2)}},
            {{"m", map}})
        .launch();
    const auto found = totals.to_vector();
    return {y.to_vector(), found[0], found[1], found[2]};
}

class BindingChainTest : public testing::Test {
protected:
    void expect_refusal(const std::string& words) const {
        EXPECT_THAT([&] { op.bind(sizes, arrays, maps); }, throws<std::invalid_argument>(words));
    }

    std::shared_ptr<const Executor> exec = ReferenceExecutor::create();
    ChainOperator<double> op{exec, scaled_face_values()};
    std::vector<double> x = std::vector<double>(6), y = std::vector<double>(4);
    std::vector<std::int32_t> indices{5, 0, 3, 3};
    std::vector<set_size> sizes{{"elements", 3}, {"faces", 4}};
    std::vector<chain_argument<double>> arrays{{"x", std::span(x)}, {"y", std::span(y)}};
    std::vector<map_indices> maps{{"m", indices}};
};

TEST_F(BindingChainTest, AnIndexOutOfRangeIsNamed) {
    for (const std::int32_t index : {6, -1, INT32_MIN}) {
        indices[2] = index;
        expect_refusal("the map 'm' has the index " + std::to_string(index) +
                       " for point 0 of element 2, but 'elements' has only 6 points");
    }
    for (const std::int64_t index : {std::int64_t{6}, std::int64_t{1} << 32, INT64_MIN}) {
        const std::vector<std::int64_t> wide{5, index, 3, 3};
        maps = {{"m", wide}};
        expect_refusal("the index " + std::to_string(index) + " for point 0 of element 1");
    }
}

TEST_F(BindingChainTest, EverySetNeedsOneSize) {
    sizes = {{"elements", 3}};
    expect_refusal("the size of the set 'faces' is missing");
    sizes = {{"elements", 3}, {"faces", 4}, {"faces", 4}};
    expect_refusal("the size of 'faces' is given twice");
    sizes = {{"elements", 3}, {"edges", 4}};
    expect_refusal("no set 'edges'");
}

TEST_F(BindingChainTest, EveryMapNeedsAllOfItsIndices) {
    maps = {};
    expect_refusal("the map 'm' is missing");
    maps = {{"n", indices}};
    expect_refusal("no map 'n'");
    maps = {{"m", std::span(indices).first(3)}};
    expect_refusal("the map 'm' has 3 indices, but 4 elements of 'faces' need 4");
}

TEST_F(BindingChainTest, APointThatIsScatteredToTwiceIsRefused) {
    chain<double> steps(array_layout::element_major);
    steps.set("faces").map("m").array("x", {2}).array("y", {1}, {"faces"}).scatter("x", "y", "m");
    op = {exec, steps};
    expect_refusal("the index 3 of the map 'm' is scattered to twice in 'x'");
}

TEST_F(BindingChainTest, AnArrayInAnotherLayoutIsRefused) {
    arrays[0] = {"x", matrix_view(x.data(), 2, 2, 3)};
    expect_refusal("'x' is element-major, so it must have no gaps");
    const auto planned_in = [&](array_layout layout) {
        chain<double> steps(layout);
        steps.set("faces").map("m").array("x", {2}).array("y", {1}, {"faces"});
        return ChainOperator<double>(exec, steps.gather("y", "x", "m"));
    };
    const auto preferred = planned_in(array_layout::preferred).allocate("x", 3);
    arrays[0] = {"x", preferred};
    expect_refusal("'x' was given an array that was allocated for another layout or device");
    arrays[0] = {"x", std::span(x)};
    op = planned_in(array_layout::preferred);
    expect_refusal("'x' has the preferred layout, so it must come from allocate");
    op = planned_in(array_layout::strided);
    expect_refusal("'x' is strided, so it must be given as a matrix");
}

TEST_F(BindingChainTest, ALaunchThatDoesNotFitIsRefused) {
    const auto bound = op.bind(sizes, arrays, maps);
    const auto refuses = [&](const launch_options& options, const char* words) {
        EXPECT_THAT([&] { bound.launch({1}, options); }, throws<std::invalid_argument>(words));
    };
    refuses({.set = "faces", .first = 2, .count = 3},
            "'faces' has 4 elements, but the launch takes 3 from 2 on");
    refuses({.set = "edges"}, "no set 'edges'");
    refuses({.queue = nullptr}, "has no streams or queues");
    EXPECT_THAT([&] { bound.launch(); },
                throws<std::invalid_argument>("has 1 scalars, but the launch has 0"));
}

class BoundChainTest : public OnEveryExecutor {
protected:
    static constexpr std::size_t faces = 70;

    /// Face i takes the value i + 1, from the far end of `x`.
    bound_chain<double> bind_faces(const chain_options& options = {}) {
        std::vector<double> values(faces);
        std::vector<std::int64_t> map(faces);
        std::iota(values.rbegin(), values.rend(), 1);
        std::iota(map.rbegin(), map.rend(), 0);
        x = array<double>(exec, values);
        y = array<double>(exec, std::vector<double>(faces));
        return ChainOperator<double>(exec, scaled_face_values(), options)
            .bind({{"elements", faces / 2}, {"faces", faces}},
                  {{"x", whole_span(x)}, {"y", whole_span(y)}}, {{"m", map}});
    }

    static std::vector<double> scaled_by(double factor, std::size_t first = 0,
                                         std::size_t last = faces) {
        std::vector<double> values(faces);
        for (auto i = first; i < last; ++i) values[i] = factor * double(i + 1);
        return values;
    }

    array<double> x, y;
};

TEST_P(BoundChainTest, ARangeLeavesTheOtherElementsAlone) {
    const auto bound = bind_faces();
    bound.launch({5}, {.set = "faces", .first = 9, .count = 0});
    bound.launch({2}, {.set = "faces", .first = 3, .count = 34});
    EXPECT_EQ(y.to_vector(), scaled_by(2, 3, 37));
    bound.launch({2}, {.set = "faces", .first = 37});
    EXPECT_EQ(y.to_vector(), scaled_by(2, 3));
    bound.launch({3}, {.set = "elements", .count = 1});
    EXPECT_EQ(y.to_vector(), scaled_by(3));
}

TEST_P(BoundChainTest, WithReplacesArraysInACopyThatOutlivesTheOriginal) {
    array<double> z(exec, faces);
    std::optional bound = bind_faces();
    const auto other = bound->with({{"y", whole_span(z)}});
    EXPECT_THAT(
        [&] {
            bound->with({{"y", whole_span(x)}});
        },
        throws<std::invalid_argument>("overlap"));
    bound->launch({2});
    bound.reset();
    other.launch({3});
    EXPECT_EQ(y.to_vector(), scaled_by(2));
    EXPECT_EQ(z.to_vector(), scaled_by(3));
}

TEST_P(BoundChainTest, ALaunchDoesNothingButLaunch) {
    if (GetParam() == "reference") GTEST_SKIP() << "the interpreter launches no kernels";
    struct KindRecorder : Logger {
        void on_start(const activity& started) noexcept override { kinds.push_back(started.what); }
        std::vector<activity::kind> kinds;
    };
    const auto bound = bind_faces({.fuse = false});
    EXPECT_GE(bound.get_allocated_bytes(), faces * (sizeof(double) + sizeof(std::uint32_t)));
    const auto recorder = std::make_shared<KindRecorder>();
    exec->add_logger(recorder);
    bound.launch({2});
    EXPECT_EQ(recorder->kinds, std::vector(2, activity::kind::launch));
    EXPECT_EQ(y.to_vector(), scaled_by(2));
}

TEST_P(BoundChainTest, AMapOutlivesAnotherChainThatHadAnEqualOne) {
    std::optional first = bind_faces();
    const auto second = bind_faces();
    first.reset();
    second.launch({2});
    EXPECT_EQ(y.to_vector(), scaled_by(2));
}

TEST_P(BoundChainTest, ALaunchTakesTheUsersOpenclQueue) {
    if (GetParam() != "opencl") GTEST_SKIP() << "it is about OpenCL's queues";
    const auto bound = bind_faces();
    const auto other = OpenclExecutor::create(0, host);
    bound.launch({2}, {.queue = other->get_queue()});
    other->synchronize();
    EXPECT_EQ(y.to_vector(), scaled_by(2));
    EXPECT_THAT([&] { bound.launch({2}, {.queue = nullptr}); },
                throws<std::invalid_argument>("null queue"));
    bound.launch({3});
    EXPECT_EQ(y.to_vector(), scaled_by(3));
}

TEST_P(BoundChainTest, EmptySetsGiveTheIdentityOfEachReduction) {
    const ChainOperator<double> op(exec, assembly_with_totals());
    EXPECT_EQ(assemble_with(op, {}, {}, 3), (assembled{{0, 0, 0}, 0, INFINITY, -INFINITY}));
    EXPECT_EQ(assemble_with(op, {}, {}, 0), (assembled{{}, 0, INFINITY, -INFINITY}));
}

TEST_P(BoundChainTest, ANanAnywhereReachesTheMinimumAndTheMaximum) {
    const ChainOperator<double> op(exec, assembly_with_totals());
    for (const std::size_t place : {0, 1001, 2005}) {
        std::vector<double> values(2006, 1);
        values[place] = NAN;
        const auto found = assemble_with(op, values, std::vector<std::int32_t>(values.size()), 1);
        EXPECT_TRUE(std::isnan(found.least) && std::isnan(found.most)) << place;
    }
}

TEST_P(BoundChainTest, SumsRepeatBitForBitOnAnyNumberOfThreads) {
    const std::size_t points = GetParam() == "reference" ? 4006 : 400'006, nodes = points / 9;
    std::mt19937 random(1);
    std::vector<double> values(points), in_order(nodes);
    std::vector<std::int32_t> map(points);
    for (std::size_t i = 0; i < points; ++i) {
        values[i] = std::uniform_real_distribution(-1.0, 1.0)(random);
        map[i] = static_cast<std::int32_t>(random() % nodes);
        in_order[map[i]] += values[i];
    }
    const auto found = assemble_with({exec, assembly_with_totals()}, values, map, nodes);
    EXPECT_TRUE(found.nodes == in_order);
    EXPECT_NEAR(found.total, std::accumulate(values.begin(), values.end(), 0.0), 1e-9);
    EXPECT_EQ(found.least, *std::min_element(values.begin(), values.end()));
    EXPECT_EQ(found.most, *std::max_element(values.begin(), values.end()));
    for (const int threads : {1, 3}) {
        const ChainOperator<double> op(make_variant(GetParam(), threads), assembly_with_totals());
        EXPECT_TRUE(assemble_with(op, values, map, nodes) == found) << threads;
    }
}

INSTANTIATE_TEST_SUITE_P(Some, BoundChainTest,
                         testing::Values("reference", usual_cpu, "opencl", "cuda_plain"),
                         variant_name);

}  // namespace
}  // namespace sumac::test
