#include "support/scratch_folder.hpp"
#include "support/step_batch.hpp"

#include <fmt/format.h>

// What the front end decides alone, and so is the same on every executor.
namespace sumac::test {
namespace {

/// With `x` = {1, 2, 3, 4} and `n` = {0, 1, 2, 3}.
double result_of_step(const std::string& body, const std::string& library = {}) {
    const step_batch batch{{body}, library, {{{1, 2, 3, 4}, {0, 1, 2, 3}}}};
    return run_batch<double>(ReferenceExecutor::create(), batch)[0][0].y[0];
}

std::string refusal_of(const std::string& body, const std::string& library = {}) {
    try {
        return fmt::format("no refusal, but {}", result_of_step(body, library));
    } catch (const VendorError& refusal) {
        return refusal.what();
    }
}

std::string repeated(std::string_view text, int count) {
    std::string all;
    for (int i = 0; i < count; ++i) all += fmt::format(fmt::runtime(text), i, i + 1);
    return all;
}

using testing::HasSubstr;

TEST(LanguageSourceTest, AnyEditorsTextIsReadWithItsLines) {
    EXPECT_EQ(
        result_of_step("\xEF\xBB\xBF#define A 1 + \\\r\n 2\r\n\treal \xCF\x81 = A; // \xE2\x88"
                       "\x82u \xE9\r\n/* \xC2\xB5\r\n*/ y[0]\xC2\xA0= \xCF\x81;\f\ry[0] *= 2;"),
        6);
    EXPECT_THAT(refusal_of("// a\r\n/*\r\n*/ y[0] = \\\r\n1;\rz = 1;"), HasSubstr("step:5: error"));
    EXPECT_THAT(refusal_of("y[0] = 1 \xE2\x88\x92 2;"), HasSubstr("before '\xE2\x88\x92'"));
    EXPECT_EQ(result_of_step("// nothing"), 0);
}

TEST(LanguageSourceTest, ThePreprocessorIsThatOfC) {
    EXPECT_EQ(result_of_step(R"(
        #include <math.h>
        #define CAT(a, b) a##b
        #define EXPANDED(a, b) CAT(a, b)
        #define ONE 1
        #define CALL(f, ...) f(__VA_ARGS__)
        #define SUM(a, ...) sum(a, ##__VA_ARGS__)
        #define UNROLL(count) _Pragma(#count)
        #define AXIS 'x'
        real twice = 2;
        #define twice (2 * twice)
        #if defined ONE && !defined(TWO) && (1 << 40) > 0 && -1 > 0u && AXIS == 'x' || 1 / 0
        y[0] = EXPANDED(ONE, 2) + CAT(, 3) + CALL(max, 1, (2, 5)) + SUM(1, 2) + twice;
        #elif 1 / 0
        #error it isn't reached
        #endif
        #undef ONE
        #ifdef ONE
        y[0] = 0;
        #else
        #pragma unroll
        UNROLL(2) for (int i = 0; i < 2; ++i) y[0] += 100 * __LINE__;
        #endif)",
                             "real sum(real a, real b) { return a + b; }"),
              4427);
}

TEST(LanguageSourceTest, AHeaderFindsItsNeighboursAndNamesItsOwnLines) {
    const scratch_folder folder;
    folder.write("inner.h", "#pragma once\nstatic const real cp = 7;");
    folder.write("wide.h", std::string("y\0[\0", 4));
    folder.write("bad.h", "\nreal f() { return cv; }");
    const auto include = [&](std::string_view name, std::string_view text) {
        return fmt::format("#include \"{}\"\n", folder.write(name, text).string());
    };
    EXPECT_EQ(result_of_step("y[0] = cp;", include("a.h", repeated("#include \"inner.h\"\n", 2))),
              7);
    EXPECT_THAT(refusal_of("", include("b.h", "#include \"bad.h\"")), HasSubstr("bad.h:2: error"));
    EXPECT_THAT(refusal_of(include("w.h", "#include \"wide.h\"")), HasSubstr("UTF-16"));
    EXPECT_THAT(refusal_of(include("c.h", "#include \"c.h\"")), HasSubstr("includes itself"));
    for (int i = 0; i < 40; ++i)
        include(fmt::format("{}.h", i), repeated(fmt::format("#include \"{}.h\"\n", i + 1), 2));
    include("40.h", "");
    EXPECT_THAT(refusal_of(include("d.h", "#include \"0.h\"")), HasSubstr("more than 4096 files"));
}

TEST(LanguageSourceTest, AStepSeesTheLibrariesBeforeItAndMayHideTheirNames) {
    EXPECT_EQ(result_of_step("const real k = 5; y[0] = k + get() + sqrt(1) + K;",
                             "#define K 100\nconst real k = 2, x = 8; real get(void);\n"
                             "real get() { return k + x; } real sqrt(real a) { return 1000; }"),
              1115);
    chain<double> steps;
    steps.array("y", {}).pointwise("early", {}, {"y"}, "y[0] = k;").library("const real k = 1;");
    EXPECT_THAT([&] { ChainOperator<double>(ReferenceExecutor::create(), steps); },
                throws<VendorError>("early:1: error: 'k' is not declared"));
}

TEST(LanguageSourceTest, AnArrayMayHaveAnyNameButAWordOfC) {
    const auto plan = [](const std::string& name) {
        chain<double> steps;
        steps.array(name, {}).pointwise("s", {}, {name}, "int i = 2;" + name + "[0] = exp(i);");
        return ChainOperator<double>(ReferenceExecutor::create(), steps).num_kernels();
    };
    for (const auto* name : {"exp", "min", "gamma", "y0", "I", "NAN", "M_PI", "size_t", "true",
                             "global", "kernel", "half", "class", "threadIdx", "errno"})
        EXPECT_EQ(plan(name), 1) << name;
    EXPECT_THAT([&] { plan("int"); }, throws<VendorError>("'int' is a word of C"));
}

TEST(LanguageSourceTest, AMistakeIsRefusedUnderItsLine) {
    const std::vector<std::pair<std::string, std::string>> mistakes{
        {"y[0] = x[4];", "the subscript 4 of 'x' is outside 0 to 3"},
        {"y[4] = 1;", "the subscript 4 of 'y' is outside 0 to 0"},
        {"if (x[0] > 9) y[0] = x[-1];", "the subscript -1 of 'x'"},
        {"const int k = 2; while (x[0] > y[0]) y[0] = x[2 * k];", "the subscript 4 of 'x'"},
        {"for (int i = 0; i <= 4; ++i) y[0] += x[i];", "the subscript 4 of 'x'"},
        {"real a[2][3]; a[0][3] = 1;", "the subscript 3 of 'a' is outside 0 to 2"},
        {"y[0] = x[1ul << 32];", "the subscript 4294967296 of 'x'"},
        {"y[0] = *(x + 4);", "a pointer reaches value 4 of 'x'"},
        {"real a[2][4], (*p)[4] = a; p[1 << 30][0] = 1;", "a pointer reaches value"},
        {"y[0] = x[0.5];", "a subscript must be an integer"},
        {"y[0] = sqr(x[0]);", "there is no function 'sqr'"},
        {"y[0] = pow(x[0]);", "'pow' takes 2 arguments, but has 1"},
        {"y[0] = x;", "expected a number, but this is double*; is a subscript missing?"},
        {"y = 1;", "a whole double[1] cannot be assigned to"},
        {"y[0] = x[0] ^ 2;", "'^' takes integers; use pow"},
        {"y[0] = x[0] % 2;", "'%' takes integers; use fmod"},
        {"y[0] = 1 / 0;", "an integer is divided by 0"},
        {"x[0] = 1;", "'x' can only be read"},
        {"const int k = 1; ++k;", "'k' can only be read"},
        {"static int calls; ++calls;", "'calls' can only be read: nothing lasts"},
        {"static real k = x[0];", "'k' is static, so its value must be a constant"},
        {"real* p; { real a; p = &a; } *p = 1;", "this pointer is null, or its variable has ended"},
        {"y[0] = *(int*)x;", "double* cannot become int*"},
        {"real a[n[1]];", "the size of an array must be a constant integer"},
        {"real a[2] = {1, 2, 3};", "these are too many values"},
        {"struct s { int a; struct s b; } v;", "the size of 'struct s' is not known"},
        {"real y;", "'y' is declared already"},
        {"y[0] = 1\ny[0] = 2;", "expected ';'"},
        {"y[0] = 1d0;", "'1d0' is not a number"},
        {"y[0] = 1e999;", "1e999 is too large"},
        {"if (1) {\n", "this '{' has no '}'"},
        {"} void f() {", "expected an expression before '}'"},
        {"/*\n", "this comment has no end"},
        {"return 1;", "a step returns no value"},
        {"break;", "'break' is outside any loop"},
        {"while (1) y[0] += 1;", "this loop never ends"},
        {"switch (n[0]) { case 1: case 1:; }", "the switch has this case already"},
        {"goto end;", "a step has no goto"},
        {"union { int i; } u;", "a step has no unions"},
        {"long double z;", "a step has no long double"},
        {"real (*f)(real);", "a step has no pointers to functions"},
        {"y[0] = sizeof \"a\";", "a step has no text"},
        {"int f(int i) { return f(i); } f(1);", "'f' calls itself"},
        {"y[0] = threadIdx.x;", "'threadIdx' is not declared"},
        {"#include \"absent.h\"", "can't read \"absent.h\": No such file"},
        {"#if 1\n", "this #if has no #endif"},
        {"#error no gas", "#error no gas"}};
    for (const auto& [source, message] : mistakes)
        EXPECT_THAT(refusal_of("\n\n" + source), HasSubstr("step:3: error: " + message)) << source;
    EXPECT_THAT(refusal_of("y[0] = f(x);", "\nreal f(const real* u) { return u[4]; }"),
                HasSubstr("library:2: error: a pointer reaches value 4 of 'x'"));
    EXPECT_THAT(refusal_of("", "y[0] = 1;"), HasSubstr("library:1: error: expected a declaration"));
}

TEST(LanguageSourceTest, ASubscriptThatNoPointReachesIsNoMistake) {
    EXPECT_EQ(result_of_step(R"(
        const int dimensions = 4;
        if (dimensions == 5) y[0] = x[4];
        for (int i = 0; i < 6; ++i) y[0] += i < 4 ? x[i] : 0;
        for (int i = 0; i < 6; ++i) if (i < n[3]) y[0] += x[i];
        for (int i = 0; i < n[0]; ++i) y[0] += x[i + 9];)"),
              16);
}

TEST(LanguageLimitTest, DeepNestingIsRefused) {
    for (const auto* opening :
         {"(", "-(real)", "x[", "sqrt(", "1 ? 1 : ", "y[0] = ", "sizeof ", "({{"})
        EXPECT_THAT(refusal_of("y[0] = " + repeated(opening, 600)), HasSubstr("nested more"))
            << opening;
    for (const auto* opening : {"{{", "if (1) ", "for (;;) ", "struct {{ ", "switch (1) {{"})
        EXPECT_THAT(refusal_of(repeated(opening, 600)), HasSubstr("nested more")) << opening;
    for (const auto* part : {"*", "[1]"})
        EXPECT_THAT(refusal_of("sizeof(int" + repeated(part, 600)), HasSubstr("nested more"));
    EXPECT_THAT(
        refusal_of("y[0] = f2000();",
                   "int f0() { return 1; }" + repeated("int f{1}() {{ return f{0}(); }}", 2000)),
        HasSubstr("nested more"));
    EXPECT_THAT(refusal_of("f(1);", "typedef int t0;" + repeated("typedef const t{} t{};", 2000) +
                                        "void f(t2000 a) {}"),
                HasSubstr("nested more"));
    EXPECT_EQ(result_of_step("y[0] = " + repeated("(1 + ", 400) + "0" + repeated(")", 400) + ";"),
              400);
}

TEST(LanguageLimitTest, MacrosThatMultiplyAreRefused) {
    const auto nested = [](int depth) {
        return repeated("F(", depth) + "1" + repeated(")", depth);
    };
    for (const auto& source :
         {repeated("#define M{0} M{1} M{1}\n", 60) + "M0",
          "#define F(a) a a a a a a a a a a a a a a a a\n" + nested(60),
          "#define G(a) a##a\n#define F(a) G(a)\n" + nested(60), "#define F(a) a\n" + nested(2000)})
        EXPECT_THAT(refusal_of(source), HasSubstr("macros expand to more than"));
    EXPECT_THAT(refusal_of("#define F(a) a\n" + nested(300)), HasSubstr("nested more than 200"));
}

TEST(LanguageLimitTest, CallsThatMultiplyAreRefused) {
    EXPECT_THAT(
        refusal_of("y[0] = f40();", "int f0() { real a[4000]; return 1; }" +
                                        repeated("int f{1}() {{ return f{0}() + f{0}(); }}", 40)),
        HasSubstr("the step has more than"));
}

TEST(LanguageLimitTest, LargeArraysAreRefused) {
    EXPECT_THAT(refusal_of("real a[2000][2000];"), HasSubstr("at most 2097152 values"));
    EXPECT_THAT(refusal_of("real a[16385]; a[n[0]] = 1;"), HasSubstr("with 'a', the arrays"));
    EXPECT_EQ(result_of_step("for (int i = 0; i < 9; ++i) y[0] += f(n[1]) + table[n[1] * 65535];",
                             "const real table[65536] = {[65535] = 2};"
                             "real f(int i) { real a[4096]; a[i] = 1; return a[1]; }"),
              27);
}

TEST(LanguageLimitTest, LongLoopsStayLoops) {
    EXPECT_EQ(result_of_step("int s = 0; if (n[0]) {" +
                             repeated("for (int i{0} = 0; i{0} < 500; ++i{0})", 4) +
                             "s ^= 1; } y[0] = s + 1;"),
              1);
    EXPECT_EQ(result_of_step(repeated("for (int i{0} = 0; i{0} < n[1]; ++i{0})", 24) + "++y[0];"),
              1);
}

TEST(LanguageLimitTest, ALargeTableMayBeReadInManyPlaces) {
    EXPECT_EQ(result_of_step("for (int i = 0; i < 300; ++i) y[0] += 0" +
                                 repeated(" + table[i][{0}]", 700) + ";",
                             "const real table[300][700] = {[1][2] = 3, [299][699] = 4};"),
              7);
}

TEST(LanguageLimitTest, LongSumsAreNotNested) {
    EXPECT_EQ(result_of_step("y[0] = 0" + repeated(" + x[1]", 20000) + ";"), 40000);
}

}  // namespace
}  // namespace sumac::test
