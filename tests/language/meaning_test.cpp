#include "support/plain_c.hpp"
#include "support/scratch_folder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <limits>

namespace sumac::test {
namespace {

using testing::ElementsAre;

/// Statements that leave a value in `r`.
struct example {
    std::string source;
    double right;
};

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
const step_input usual_input{{-0.75, -2.5, not_a_number, 1e30}, {0, 3, -1, 2147483647}};

/// Runs each on the usual input, and then with that input known while compiling.
template <typename T>
void check_examples(const std::shared_ptr<const Executor>& exec,
                    const std::vector<example>& examples, const std::string& library) {
    step_batch batch{{""}, library, {usual_input}, 2 * examples.size()};
    for (std::size_t i = 0; i < batch.results; ++i) {
        const auto* known =
            "const real x[] = {-0.75, -2.5, NAN, 1e30};"
            "const int n[] = {0, 3, -1, INT_MAX};";
        batch.bodies[0] += fmt::format("{{ {} double r; {{\n{}\n}} y[{}] = r; }}\n",
                                       i % 2 == 0 ? "" : known, examples[i / 2].source, i);
    }
    const auto y = run_batch<T>(exec, batch)[0][0].y;
    for (std::size_t i = 0; i < y.size(); ++i)
        EXPECT_EQ(y[i], T(examples[i / 2].right)) << examples[i / 2].source;
}

class LanguageTest : public OnEveryCompiler {};

TEST_P(LanguageTest, WhatCLeavesOpenHasOneMeaning) {
    const std::vector<example> examples{
        {"r = abs(x[0]);", 0.75},
        {"r = abs(n[2] * 7) / 2;", 3},
        {"r = labs(n[3] + 1);", 0x1p31},
        {"real w; modf(x[1], &w); r = w;", -2},
        {"double w; r = modf(x[1], &w) + 10 * w;", -20.5},
        {"int i = n[1]; r = min(i++, 9); r += max(i++, 0); r += 100 * i;", 507},
        {"r = min(x[2], x[0]) + min(x[0], x[2]) + max(x[2], x[1]) + max(x[1], x[2]);", -6.5},
        {"r = isnan(min(x[2], x[2])) + signbit(max(-0.0, n[0])) + 2 * isinf(-1 / (n[0] * 1.0));",
         4},
        {"r = max(n[1], 2) / 2 + min(n[2], 2u);", 3},
        {"int i = n[1]; r = i++ * 10 + i++;", 34},
        {"int i = n[0], a[2] = {i++, i++}; a[--i] = i + 5; r = a[0] + 10 * a[1];", 60},
        {"r = (n[3] + 1 < n[3]) + (n[3] * 2 == -2) + (-(n[3] + 1) < 0);", 3},
        {"r = (n[3] + 1) / n[2] + (n[3] + 1) % n[2];", -0x1p31},
        {"r = (1 << (n[1] + 32)) + (1l << (n[1] + 64)) + (-8 >> n[1]) + (5u >> n[2]);", 15},
        {"r = (int)x[3];", 2147483647},
        {"r = (int)-x[3];", -0x1p31},
        {"r = (int)x[2] + (long)x[2] + (unsigned)x[1] + (size_t)x[1] - (int)x[1];", 2},
        {"r = ((long)x[3] == LONG_MAX) + ((size_t)x[3] == SIZE_MAX) + (lround(-x[3]) < 0);", 3},
        {"r = (unsigned char)x[3] + (unsigned char)x[1] + (short)-x[3];", 255 - 32768},
        {"r = (char)(n[1] + 252) + (bool)x[2] + (bool)x[0];", 1},
        {"for (int i = 0; i < n[1]; ++i) { int k, a[40]; r += ++k + ++a[n[1]]; }", 6},
        {"r = sizeof(0.5 * x[0]) + sizeof(sqrt(n[1])) + sizeof(sqrtf(1.0)) + sizeof(pow(2.f, 2));",
         24},
        {"r = sizeof(n[0] < 1) + sizeof(n[0] ? (char)1 : (char)2) + sizeof x / sizeof *x;", 12},
        {"r = (1 + DBL_EPSILON * n[1] > 1) + (FLT_EPSILON * n[1] == 0x3p-23);", 2},
        {"r = (DBL_TRUE_MIN > 0) + (DBL_MAX < INFINITY) + (M_PI == acos(-1)) + (1e-999 == 0);", 4},
        {"r = n[0] != 0 && 1 / n[0] > 0 || n[1] < 4 && x[n[1]] > 0;", 1},
        {"r = square(x[1]) + weights[n[1]];", 10.25}};
    const auto* library = R"(
        static inline real square(real a) { return a * a; }
        static const real weights[] = {1, 2, 3, 4};)";
    check_examples<float>(exec, examples, library);
    check_examples<double>(ReferenceExecutor::create(), examples, library);
}

TEST(LanguageMeaningTest, LoopsAndInitializersAndStaticsAreThoseOfC) {
    check_examples<double>(
        ReferenceExecutor::create(),
        {{"for (int i = 0; i < 20000; ++i) r += n[1];", 6e4},
         {"for (int i = 0; i < n[1]; ++i) for (int j = 0; j <= i; ++j) r += first_above(j);", 10},
         {"int a[2][2] = {[0][1] = n[1], 4}; r = a[0][1] + 10 * a[1][0];", 43},
         {"int a[2][2] = {[0][0] = n[1], 4}; r = a[0][1] + 10 * a[1][0];", 4},
         {"struct { int a[2], b; } s = {.a = 1, n[1], 5}; r = s.a[1] + 10 * s.b;", 53},
         {"int a[1][2] = {{1, 2}, [0] = {n[1]}}; r = a[0][0] + 10 * a[0][1];", 3},
         {"real a[1000] = {[999] = x[0]}; a[n[1]] = 2; r = a[n[2] + 1000] + a[3];", 1.25},
         {"r = table_of(n[0])[n[1]] + table_of(n[1])[n[1]];", 44},
         {"const int* p = NULL; for (int i = 0; i < n[1]; ++i) { if (p) r += *p; p = table_of(i); "
          "}",
          11},
         {"switch (n[1]) { static const int k = 7; enum { e = 2 }; case 3: r = k + e; }", 9},
         {"r = n[1] > 0 ? 1 : ({ const int k = 2; real a[k]; a[1]; });", 1},
         {"struct owner o = {1, 0, 2}; struct part p = {o, n[1]}; o.part = &p;"
          "r = o.part->copy.last + 10 * o.part->size + 100 * sizeof p;",
          3232}},
        R"(
        struct owner { int first; struct part* part; int last; };
        struct part { struct owner copy; int size; };
        const int* table_of(int which) {
            static const int low[] = {1, 2, 3, 4, 5}, high[] = {10, 20, 30, 40, 50};
            return which ? high : low;
        }
        int first_above(int limit) { for (int i = 0;; ++i) if (i > limit) return i; })");
}

// Each has an array in memory, and so keeps its longer loops.
TEST_P(LanguageTest, LoopsThatCountAndThoseThatOnlySeemTo) {
    std::vector<example> examples{
        {"for (int i = 0; i < 200; ++i) r += a[i] * (i < 199) + (i <= 0) + (200 <= i);", 3},
        {"for (int i = -90; i <= 90; i += 3) r += a[i + 90] * n[1] + (i - 90 < 0) + (i < 90u);",
         96},
        {"int i; for (i = 1; i < 200; ++i) { if (i % n[1]) continue; r += a[i] + 1; } r += i;",
         268},
        {"int i = 300; do r += (i > 299) * n[1]; while (++i < 9);", 3},
        {"for (int i = 0; i < 200; ++i) { r += i < 200; if (i == 150) i += 20 * n[1]; }", 151},
        {"for (int i = 0; i < 200; ++i) { r += a[i] + 1; if (i == 50 * n[1]) break; }", 153},
        {"int m = 200; for (int i = 0; i < m; ++i) r += i > 200, m = 250 + a[i % 9] * 0;", 49},
        {"int m = n[0]; for (int i = 0; i < m; ++i) r += a[i] + 1, m = 200;", 0},
        {"for (int i = 0; i < 200; ++i) r += a[i] + (i * 16777216 < 0);", 74},
        {"if (n[0]) for (int i = 0; i < 200; ++i) r += a[i] + 1; else r = 7;", 7},
    };
    for (auto& one : examples) one.source = "int a[200] = {0}; a[n[1]] = 2; r = 0;" + one.source;
    check_examples<double>(exec, examples, "");
}

TEST_P(LanguageTest, MacrosEndWithTheirStepFusedOrNot) {
    for (const bool fuse : {true, false}) {
        chain<double> steps;
        steps.array("linux", {}).temporary("v1", {}).array("unix", {}).scalar("a0");
        steps.pointwise("twice", {"linux"}, {"v1"},
                        "#ifndef K\n#define K 2\n#endif\n#define c 340.0\nv1[0] = K * linux[0];");
        steps.pointwise("thrice", {"v1"}, {"unix"},
                        "#ifndef K\n#define K 3\n#endif\nreal c = a0;\nunix[0] = K * v1[0] + c;");
        const ChainOperator<double> op(exec, steps, {.elements = 1, .fuse = fuse});
        const array<double> in(exec, {1.0});
        array<double> out(exec, 1);
        op.apply(1, {{"linux", matrix_view(in.get_const_data(), 1, 1)},
                     {"unix", matrix_view(out.get_data(), 1, 1)},
                     {"a0", 0.5}});
        EXPECT_EQ(array<double>(exec->get_master(), out).get_const_data()[0], 6.5);
    }
}

TEST_P(LanguageTest, AnEditedHeaderIsReadAgain) {
    const scratch_folder folder;
    for (const double gamma : {1.25, 1.5}) {
        const auto header = folder.write("gas.h", fmt::format("#define GAMMA {}\n", gamma));
        const step_batch batch{{fmt::format("#include \"{}\"\ny[0] = GAMMA;", header.string())}};
        EXPECT_THAT(run_batch<double>(exec, batch)[0][0].y, ElementsAre(gamma));
    }
}

TEST_P(LanguageTest, AMistakeThatTheDataCausesIsReportedWithItsLine) {
    step_batch batch{{R"(real a[50], *p = n[0] == 4 ? NULL : a;
        if (n[0] == 1) y[0] = x[n[1]];
        if (n[0] == 2) a[n[1]] = 1;
        if (n[0] == 3) h[0] = 5 % n[2];
        y[0] += *p + sign_of(n[0] - 5);
        if (n[0] == 6) y[0] = *(p + n[1]);
        for (int i = 0; n[0] == 7 && x[i] == 0; i += 4) ++h[0];
        if (n[0] == 8) for (int i = 0; i <= 200; ++i) y[0] += a[i % 2] + a[i];)"},
                     "int sign_of(int i) { if (i > 0) return 1; if (i < 0) return -1; }"};
    const std::vector<std::string> messages{"step:2: the subscript 50 of 'x' is outside 0 to 3",
                                            "step:3: the subscript 50 of 'a' is outside 0 to 49",
                                            "step:4: an integer is divided by 0",
                                            "step:5: this pointer is null",
                                            "library:1: 'sign_of' ends without returning",
                                            "step:6: a pointer reaches value 50 of 'a'",
                                            "step:7: the subscript 4 of 'x'",
                                            "of 'a' is outside 0 to 49"};
    batch.inputs.assign(21, {.n = {0, 50}});
    const auto run = batch_runner<float>(exec, batch);
    for (std::size_t i = 0; i < messages.size(); ++i) {
        batch.inputs[17].n[0] = int(i) + 1;
        EXPECT_THAT([&] { run(batch.inputs); }, throws<std::invalid_argument>(messages[i]));
    }
    batch.inputs[17].n[0] = 0;
    EXPECT_THAT(run(batch.inputs)[0][17].y, ElementsAre(-1));
}

/// Each function on `a`, `b` and `c`.
std::vector<std::string> builtin_calls() {
    std::vector<std::string> calls{"abs(a)",
                                   "min(a, b)",
                                   "max(a, b)",
                                   "!!isnan(a)",
                                   "!!isinf(a)",
                                   "!!isfinite(a)",
                                   "!!isnormal(a)",
                                   "a != a || signbit(a)",
                                   "isless(a, b)",
                                   "islessequal(a, b)",
                                   "isgreater(a, b)",
                                   "isgreaterequal(a, b)",
                                   "islessgreater(a, b)",
                                   "isunordered(a, b)",
                                   "modf(a, &s)",
                                   "(modf(a, &s), s)",
                                   "frexp(a, &i)",
                                   "(frexp(a, &i), isfinite(a) ? i : 0)",
                                   "remquo(a, b, &i)",
                                   "(s = remquo(a, b, &i), s == s ? i % 8 : 0)",
                                   "(sincos(a, &s, &t), s)",
                                   "(sincos(a, &s, &t), t)",
                                   "ldexp(a, n[0])",
                                   "scalbn(a, n[0])",
                                   "fma(a, b, c)",
                                   "isnormal(a) ? ilogb(a) : 0",
                                   "nextafter(a, b) - a",
                                   "exp10f(a)",
                                   "powf(a, b)"};
    for (const auto* name : {"lround", "llround", "lrint", "llrint"})
        calls.push_back(fmt::format("fabs(a) < 1e9 ? {}(a) : 0", name));
    for (const auto* name :
         {"acos",   "acosh", "asin",  "asinh", "atan", "atanh", "cbrt",      "ceil", "cos",
          "cosh",   "erf",   "erfc",  "exp",   "exp2", "exp10", "expm1",     "fabs", "floor",
          "lgamma", "log",   "log10", "log1p", "log2", "logb",  "nearbyint", "rint", "round",
          "rsqrt",  "sin",   "sinh",  "sqrt",  "tan",  "tanh",  "tgamma",    "trunc"})
        calls.push_back(fmt::format("{}(a)", name));
    for (const auto* name : {"atan2", "fdim", "fmax", "fmin", "fmod", "hypot", "pow", "remainder"})
        calls.push_back(fmt::format("{}(a, b)", name));
    calls.emplace_back("b == b ? copysign(a, b) : 0");
    return calls;
}

template <typename T>
void check_builtins(const std::shared_ptr<const Executor>& exec) {
    const auto calls = builtin_calls();
    step_batch batch{
        {"const real a = x[0], b = x[1], c = x[2]; real s, t; int i;"}, {}, {}, calls.size()};
    for (std::size_t i = 0; i < calls.size(); ++i)
        batch.bodies[0] += fmt::format("y[{}] = {};\n", i, calls[i]);
    const double infinity = std::numeric_limits<double>::infinity();
    const auto values = {0.0,  -0.0, 0.3,  -0.5, 1.0,      -1.0,      2.5,
                         -3.5, 17.1, 1e-9, 3e20, infinity, -infinity, not_a_number};
    for (const double a : values) {
        for (const double b : values)
            batch.inputs.push_back({{a, b, 0.1}, {int(batch.inputs.size() % 31) - 15}});
    }
    const auto expected = run_as_plain_c(batch, sizeof(T) == 4 ? "float" : "double")[0];
    const auto found = run_batch<T>(exec, batch)[0];
    for (std::size_t i = 0; i < calls.size(); ++i) {
        // OpenCL allows the most: 16 units in the last place.
        const bool is_float =
            sizeof(T) == 4 || calls[i].starts_with("exp10f") || calls[i].starts_with("powf");
        const double tolerance = 16 * (is_float ? 0x1p-23 : 0x1p-52);
        for (std::size_t point = 0; point < found.size(); ++point) {
            const double right = expected[point].value_or(step_output{}).y.at(i);
            const double y = found[point].y[i];
            if (std::isnan(right) ? std::isnan(y)
                : right == 0 || std::isinf(right)
                    ? y == right && std::signbit(y) == std::signbit(right)
                    : std::abs(y - right) <= tolerance * std::abs(right))
                continue;
            ADD_FAILURE() << fmt::format("{} on {} bytes is {} and not {} for {}", calls[i],
                                         sizeof(T), y, right, batch.inputs[point].x);
            break;
        }
    }
}

TEST_P(LanguageTest, EachFunctionIsThatOfCInBothPrecisions) {
    check_builtins<float>(exec);
    check_builtins<double>(exec);
}

INSTANTIATE_TEST_SUITE_P(, LanguageTest,
                         testing::Values("reference", "gcc_omp_avx2", "clang_omp_portable",
                                         "opencl", "cuda_plain", "hip_plain"),
                         variant_name);

}  // namespace
}  // namespace sumac::test
