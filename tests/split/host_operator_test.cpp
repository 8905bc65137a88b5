#include "split/column_balancer.hpp"
#include "support/executors.hpp"
#include "support/products.hpp"

#include <algorithm>
#include <numeric>
#include <thread>

namespace sumac::test {
namespace {

class HostOperatorTest : public OnEveryExecutor {};

TEST_P(HostOperatorTest, StreamsHostMemoryAloneAndBesideTheCpu) {
    // Several times round the ring of chunks, with few enough non-zeros to check quickly.
    const auto a = random_matrix<double>(3, 600, 0.01, 1);
    const bool pinned = GetParam().ends_with("pinned");
    for (const double beta : {0.0, 2.0}) {
        std::vector executors{exec};
        if (beta != 0) executors.push_back(OmpExecutor::create());
        const HostOperator<double> op(executors, a, -1, beta);
        for (const layout& shape : {layout{0}, layout{1}, layout{20'001, 3, 5, 1, 1}}) {
            EXPECT_TRUE(
                computes<double>(pinned ? exec : host, a, -1, beta, shape, [&](auto b, auto c) {
                    const auto columns = op.apply(b, c);
                    EXPECT_EQ(std::accumulate(columns.begin(), columns.end(), 0UL), shape.n);
                }));
        }
    }
}

TEST_P(HostOperatorTest, TakesMatricesWithNoRowsOrColumns) {
    for (const auto& a : {sparse_matrix<double>{0, 2, {}}, sparse_matrix<double>{2, 0, {}}}) {
        const HostOperator<double> op({exec, host}, a);
        EXPECT_TRUE(computes<double>(host, a, 1, 0, {5}, [&](auto b, auto c) { op.apply(b, c); }));
    }
}

INSTANTIATE_TEST_SUITE_P(, HostOperatorTest, testing::ValuesIn(all_variants()), variant_name);

/// Makes an executor take this long for each byte, without using the processor.
struct Brake : Logger {
    explicit Brake(double seconds) : per_byte(seconds) {}

    void on_start(const activity& started) noexcept override {
        if (started.what != activity::kind::launch) return;
        std::this_thread::sleep_for(
            std::chrono::duration<double>(per_byte * static_cast<double>(started.bytes)));
    }

    double per_byte;
};

TEST(Team, GivesTheFasterExecutorMoreAndTheSlowerSome) {
    const auto fast = OmpExecutor::create(1), slow = OmpExecutor::create(1);
    fast->add_logger(std::make_shared<Brake>(1e-8));
    slow->add_logger(std::make_shared<Brake>(3e-8));
    const auto a = random_matrix<float>(2, 30, 0.9, 2);
    const HostOperator<float> op({slow, fast}, a);
    EXPECT_TRUE(computes<float>(fast, a, 1, 0, {300'000}, [&](auto b, auto c) {
        const auto columns = op.apply(b, c);
        EXPECT_GT(columns[0], 0);
        EXPECT_GT(columns[1], columns[0]);
    }));
}

/// Plays the members on a clock of its own, and returns when the last one finishes.
double finishing_time(std::size_t n, const std::vector<double>& believed,
                      const std::function<double(std::size_t member, double now)>& actual) {
    detail::column_balancer balancer({0, n}, believed);
    std::vector<std::pair<double, std::size_t>> busy(believed.size());  // until when, and with what
    std::size_t next = 0;
    double now = 0;
    for (std::size_t working = busy.size(); working > 0;) {
        const std::size_t member = std::min_element(busy.begin(), busy.end()) - busy.begin();
        now = busy[member].first;
        if (busy[member].second > 0) balancer.finished(member, busy[member].second, now);
        const auto range = balancer.take(member, n);
        EXPECT_EQ(range.first, std::exchange(next, next + range.count));
        busy[member] = {now + static_cast<double>(range.count) / actual(member, now), range.count};
        if (range.count == 0) busy[member].first = HUGE_VAL, --working;
    }
    EXPECT_EQ(next, n);
    return now;
}

TEST(ColumnBalancer, FinishesNearTheIdealAndNeverAfterTheFastestAlone) {
    for (const double ratio : {1.0, 3.0, 10.0, 100.0, 1e4}) {
        const std::vector<double> rates{1e6, 1e6 / ratio, 1e6 / ratio};
        const double time =
            finishing_time(1'000'000, rates, [&](auto member, double) { return rates[member]; });
        EXPECT_LT(time, 1.02 / (1 + 2 / ratio)) << ratio;
        EXPECT_LE(time, 1.0001) << ratio;
    }
}

TEST(ColumnBalancer, FollowsASpeedThatChanges) {
    const auto actual = [](std::size_t member, double now) {
        return member == 0 || now < 0.1 ? 1e6 : 4e5;
    };
    EXPECT_LT(finishing_time(1'000'000, {1e6, 1e6}, actual), 0.65);
}

}  // namespace
}  // namespace sumac::test
