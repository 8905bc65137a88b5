#include "backends/simt/families.hpp"
#include "emulation/emulated_backend.hpp"
#include "operator/plan.hpp"
#include "plan/analysis.hpp"
#include "support/environment.hpp"
#include "support/executors.hpp"
#include "support/products.hpp"
#include "support/scratch_folder.hpp"

#include <sqlite3.h>

#include <atomic>
#include <thread>

namespace sumac::test {
namespace {

using namespace detail;

class Tuning : public testing::Test {
protected:
    void store(const std::string& kernel, std::size_t n) const {
        const product task{to_csr(a), 1, precision::f64};
        database.store({tuning_key_of(backend_of(*exec), task.a, task), n, kernel}, true);
    }

    std::string kernel_for(double alpha, double beta, const plan_options& options = {}) const {
        return Operator<double>(exec, a, alpha, beta, options).kernel_name();
    }

    void run_sql(const char* sql) const {
        sqlite3* handle = nullptr;
        ASSERT_EQ(sqlite3_open((folder / "tuning.db").c_str(), &handle), SQLITE_OK);
        EXPECT_EQ(sqlite3_exec(handle, sql, nullptr, nullptr, nullptr), SQLITE_OK);
        sqlite3_close(handle);
    }

    scratch_folder folder;
    scoped_variable cache{"SUMAC_CACHE_DIR", folder.path().c_str()};
    tuning_database database{folder / "tuning.db"};
    std::shared_ptr<const Executor> exec = make_variant("omp_portable");
    sparse_matrix<double> a = random_matrix<double>(40, 40, 0.05, 1);  // untuned: one row at a time
};

TEST_F(Tuning, StoresAWinnerThatLaterPlansTakeOnEveryDevice) {
    for (const auto& backend : list_backends()) {
        if (backend.devices.empty()) continue;
        const auto device = make_executor(backend.name);
        const auto before = database.entries().size();
        const Operator<double> tuned(device, a, 1, 1, {.columns = 4096, .tuning_budget = 1.5});
        ASSERT_EQ(database.entries().size(), before + 1) << backend.name;
        EXPECT_EQ(Operator<double>(device, a, 1, 1, {.columns = 4096}).kernel_name(),
                  tuned.kernel_name());
        // With beta = 1, a tuner that touched the user's C would show here.
        EXPECT_TRUE(computes<double>(tuned, a, 1, 1, {4096}));
        EXPECT_TRUE(computes<double>(tuned, a, 1, 1, {77, 1, 2, 1, 1}));
    }
}

TEST_F(Tuning, RunsOnlyTheCostModelsPickWithNoBudget) {
    const auto result = tune(backend_of(*exec), {to_csr(a), 0, precision::f64, 1000}, 0);
    EXPECT_EQ(result.trials.size(), 1);
    EXPECT_EQ(result.winner.spec.to_string(), "portable rows=1");
}

TEST_F(Tuning, AWinnerHoldsForItsContentBetaAndRangeOfN) {
    store("portable rows=4", 1000);
    EXPECT_EQ(kernel_for(1, 1), "portable rows=4");
    EXPECT_EQ(kernel_for(-3, 1, {.columns = 3000}), "portable rows=4");
    EXPECT_EQ(kernel_for(1, 1, {.columns = 5000}), "portable rows=1");
    EXPECT_EQ(kernel_for(1, 0), "portable rows=1");
    EXPECT_EQ(kernel_for(1, 1, {.use_database = false}), "portable rows=1");
    a.entries[0].value = std::nextafter(a.entries[0].value, 9);
    EXPECT_EQ(kernel_for(1, 1), "portable rows=1");
}

TEST_F(Tuning, AWinnerThatCannotBeBuiltFallsBackToTheCostModel) {
    for (const char* kernel : {"unknown x=1", "portable rows=3", "portable rows=", ""}) {
        store(kernel, 1000);
        EXPECT_EQ(kernel_for(1, 1), "portable rows=1");
    }
}

TEST_F(Tuning, AWinnerHoldsOnlyForItsDeviceAndCompiler) {
    database.store({{"a", "f64", 0, "H100", "NVRTC 13"}, 1, "x"}, true);
    EXPECT_TRUE(database.find({"a", "f64", 0, "H100", "NVRTC 13"}, 1));
    EXPECT_FALSE(database.find({"a", "f64", 0, "A100", "NVRTC 13"}, 1));
    EXPECT_FALSE(database.find({"a", "f64", 0, "H100", "NVRTC 12"}, 1));
}

TEST_F(Tuning, AWinnerThatDoesNotCompileFallsBackToTheCostModel) {
    std::atomic<int> compiles = 0;
    exec = make_simt_double(h100, [&](auto&) -> std::unique_ptr<Program> {
        if (++compiles == 1) throw VendorError("nvrtcCompileProgram", 6, "the build failed");
        throw std::runtime_error("went on to another kernel");
    });
    store(table_driven_specs(engine::mma).front().to_string(), 1000);
    EXPECT_THAT([&] { kernel_for(1, 1); }, throws<std::runtime_error>("went on"));
}

TEST_F(Tuning, TheDatabaseIsPrivateAndDropsItsOldestWinners) {
    database.store({{"a", "f64"}, 1, "old"}, true);
    using std::filesystem::perms;
    EXPECT_EQ(std::filesystem::status(folder / "tuning.db").permissions(),
              perms::owner_read | perms::owner_write);
    database.store({{"a", "f64"}, 2, "recent"}, true);
    run_sql("UPDATE winners SET rowid = 100000 WHERE n = 2");
    database.store({{"a", "f64"}, 3, "new"}, true);
    EXPECT_EQ(database.find({"a", "f64"}, 1)->kernel, "recent");
}

TEST_F(Tuning, NoCutOrFlippedByteOfTheDatabaseFailsAPlan) {
    store("portable rows=4", 1000);
    const auto whole = content_of(folder / "tuning.db");
    for (std::size_t at = 0; at < whole.size(); ++at) {
        if (whole[at] == 0 || at % 3 > 0) continue;
        auto flipped = whole;
        flipped[at] = static_cast<char>(flipped[at] ^ 1 << at % 8);
        for (const auto& damaged : {flipped, whole.substr(0, at)}) {
            folder.write("tuning.db", damaged);
            ASSERT_THAT(kernel_for(1, 1), testing::AnyOf("portable rows=1", "portable rows=4"))
                << at;
        }
    }
}

TEST_F(Tuning, ManyWritersShareANewDatabaseAndTheFirstWins) {
    {
        std::vector<std::jthread> writers;
        for (std::size_t i = 0; i < 8; ++i) {
            writers.emplace_back([&, i] {
                database.store({{"a", "f64"}, 1 + i % 4, "first"}, false);
            });
        }
    }
    database.store({{"a", "f64"}, 1, "second"}, false);
    EXPECT_EQ(database.entries().size(), 4);
    EXPECT_EQ(database.find({"a", "f64"}, 1)->kernel, "first");
    database.clear();
    EXPECT_TRUE(database.entries().empty());
}

TEST_F(Tuning, ReadsFormatOne) {
    run_sql(R"(
        CREATE TABLE winners (content TEXT NOT NULL, precision TEXT NOT NULL, beta REAL NOT NULL,
            device TEXT NOT NULL, compiler TEXT NOT NULL, n INTEGER NOT NULL, kernel TEXT NOT NULL,
            seconds REAL NOT NULL, m INTEGER NOT NULL, k INTEGER NOT NULL, nnz INTEGER NOT NULL,
            PRIMARY KEY (content, precision, beta, device, compiler, n));
        INSERT INTO winners VALUES ('db09530207199034ea8c6b7bfc7d156b', 'f64', 1.0, 'Bob''s GPU', 'c',
            1024, 'tiled stages=2', 0.5, 1, 2, 1);
        PRAGMA user_version = 1)");
    const auto content = content_hash(to_csr(sparse_matrix<double>{1, 2, {{0, 1, 0.25}}}));
    const auto found = database.find({content, "f64", 1, "Bob's GPU", "c"}, 0);
    ASSERT_TRUE(found) << content;
    EXPECT_EQ(found->kernel, "tiled stages=2");
    EXPECT_EQ(found->seconds, 0.5);
}

TEST_F(Tuning, ANewerDatabaseIsNeitherUsedNorChanged) {
    store("portable rows=4", 1000);
    run_sql("PRAGMA user_version = 2");
    const auto before = content_of(folder / "tuning.db");
    EXPECT_EQ(kernel_for(1, 1), "portable rows=1");
    EXPECT_THAT([&] { store("x", 1); }, throws<std::runtime_error>("newer release"));
    EXPECT_THROW(database.clear(), std::runtime_error);
    EXPECT_EQ(content_of(folder / "tuning.db"), before);
}

TEST_F(Tuning, ADamagedDatabaseIsClearedOrStartedAgain) {
    folder.write("tuning.db", std::string(5000, 'x'));
    database.clear();
    EXPECT_TRUE(database.entries().empty());
    folder.write("tuning.db", std::string(5000, 'x'));
    store("portable rows=4", 1000);
    EXPECT_EQ(kernel_for(1, 1), "portable rows=4");
}

}  // namespace
}  // namespace sumac::test
