#include "ranks.hpp"

#include <array>
#include <chrono>
#include <cstring>
#include <thread>

namespace sumac::test {
namespace {

using namespace std::chrono_literals;
namespace kt = detail::kt;

const std::vector<step> exchange_two{{call::startall, 0, 2}, {call::waitall, 0, 2}};

TEST_P(DrequestTest, DeliversEachRoundAtAnyLengthAndAlignment) {
    for (const int bytes : {0, 1, 7, 8, 9, 100, 4099, 70001}) {
        const int first = static_cast<int>(requests.size()), from = bytes % 5, to = bytes % 3;
        const auto length = static_cast<std::size_t>(bytes) / 4 + 3;
        array<int> out(exec, length), in = make(values(length, -1));
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Recv_init(reinterpret_cast<char*>(in.get_data()) + to, bytes, MPI_BYTE, left, 1, comm,
                      &request);
        adopt(request);
        MPI_Send_init(reinterpret_cast<char*>(out.get_data()) + from, bytes, MPI_BYTE, right, 1,
                      comm, &request);
        adopt(request);
        for (int round = 0; round < 2; ++round) {
            assign(out, pattern(length, rank, round));
            const auto done = run({{call::startall, first, 2}, {call::waitall, first, 2}});
            values expected(length, -1);
            std::memcpy(reinterpret_cast<char*>(expected.data()) + to,
                        reinterpret_cast<char*>(pattern(length, left, round).data()) + from, bytes);
            EXPECT_EQ(done[1].error, MPI_SUCCESS);
            EXPECT_EQ(done[1].bytes, bytes);
            EXPECT_TRUE(in.to_vector() == expected) << bytes << " bytes";
        }
    }
}

TEST_P(DrequestTest, ReportsTheSourceTagAndCountOfAShortMessageAndLeavesTheRest) {
    for (const int room : {2, 50}) {
        const int first = static_cast<int>(requests.size());
        auto out = make({rank}), in = make(values(room, -1));
        receive(in, MPI_ANY_SOURCE, MPI_ANY_TAG);
        send(out, right, 40 + rank);
        const auto done = run({{call::startall, first, 2}, {call::waitall, first, 2}})[1];
        int count = 0;
        MPI_Get_count(done.statuses, MPI_INT, &count);
        EXPECT_EQ(count, 1);
        EXPECT_EQ(done.bytes, sizeof(int));
        EXPECT_EQ(done.statuses[0].MPI_SOURCE, left);
        EXPECT_EQ(done.statuses[0].MPI_TAG, 40 + left);
        EXPECT_EQ(done.statuses[0].MPI_ERROR, MPI_SUCCESS);
        values expected(room, -1);
        expected[0] = left;
        EXPECT_EQ(in.to_vector(), expected);
    }
}

TEST_P(DrequestTest, MatchesSendsWithOneTagInTheOrderOfTheirStarts) {
    constexpr int messages = 26;
    std::vector<array<int>> out(messages), in(messages);
    for (int i = 0; i < messages; ++i)
        send(out[i] = make(pattern(1 + i % 3 * 700, rank, i)), right, 5);
    for (int i = 0; i < messages; ++i) receive(in[i] = make(values(1 + i % 3 * 700)), left, 5);
    // One goes alone, or a reversal of both the sends and the receives would pass.
    const auto done = run({{call::start, 0},
                           {call::startall, 1, 2 * messages - 1},
                           {call::waitall, 0, 2 * messages}});
    EXPECT_EQ(done[2].error, MPI_SUCCESS);
    for (int i = 0; i < messages; ++i) {
        EXPECT_TRUE(in[i].to_vector() == pattern(in[i].get_size(), left, i)) << i;
    }
}

/// Leaves an idle request and its ring 20 starts short of their wraps. Getting there by starts
/// takes the emulator a time slice for each, where it shares a core with another process.
void skip_to_before_the_wraps(const Executor& exec, const MPIX_Drequest& request) {
    const auto set = [&](kt::u32* on_device, kt::u32 value) {
        exec.copy_from(exec.get_master(), 1, &value, on_device);
    };
    const kt::u32 ticket = (kt::peek(&request.host->taken) | (kt::capacity - 1)) - 20;
    kt::poke(&request.host->taken, ticket);
    set(&request.device->tickets, ticket);
    set(&request.device->states[request.index].finished, 0xffff - 20);
}

TEST_P(DrequestTest, EchoesToItselfUntilTheRingAndTheStampsWrap) {
    if (GetParam() == "kernel_host") GTEST_SKIP() << "kernels cannot write pageable memory";
    const bool reaches = in_kernel || exec->get_master()->memory_accessible(exec);
    if (!reaches) GTEST_SKIP() << "CPU threads cannot write device memory";
    auto out = make({0, 0}), in = make({0, 0});
    send(out, rank, 0);
    receive(in, rank, 0);
    program->outgoing = reinterpret_cast<long long*>(out.get_data());
    program->incoming = reinterpret_cast<long long*>(in.get_data());
    if (rank == 0) {
        EXPECT_EQ(run({{call::echo, 0, 50}})[0].error, MPI_SUCCESS);
    }
    if (rank == 0 && in_kernel) {  // onto the packets that those rounds left
        for (const int i : {0, 1}) skip_to_before_the_wraps(*exec, program->requests[i]);
        EXPECT_EQ(run({{call::echo, 0, 50}})[0].error, MPI_SUCCESS);
    }
    MPI_Request barrier = MPI_REQUEST_NULL;
    MPI_Ibarrier(comm, &barrier);
    for (int done = 0; !done; std::this_thread::sleep_for(1ms)) {
        MPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
    }
}

TEST_P(DrequestTest, LosesNoSmallSendOfABurstAndLetsNoLaterOneOvertake) {
    if (GetParam() != "kernel_device" && GetParam() != "kernel_pinned")
        GTEST_SKIP() << "only kernels buffer";
    auto out = make({0, 0});
    send(out, right, 0);
    program->outgoing = reinterpret_cast<long long*>(out.get_data());
    for (const int burst : {1, 100}) {
        std::this_thread::sleep_for(40ms);  // until the progress thread sleeps between polls
        EXPECT_EQ(run({{call::burst, 0, burst}})[0].error, MPI_SUCCESS);
        const long long last = burst + 1;
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Isend(&last, 2, MPI_INT, right, 0, comm, &request);
        int misplaced = 0;
        for (long long expected = 1, number = 0; expected <= last; ++expected) {
            MPI_Recv(&number, 2, MPI_INT, left, 0, comm, MPI_STATUS_IGNORE);
            misplaced += number != expected;
        }
        EXPECT_EQ(misplaced, 0);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

TEST_P(DrequestTest, LetsNoLaterReceiveByTheHostOvertake) {
    if (GetParam() != "kernel_device") GTEST_SKIP() << "one kind of memory will do";
    auto in = make({0});
    receive(in, rank, 0);
    for (const bool probes : {false, true}) {
        const values sent{1 + probes, 3};
        std::array<MPI_Request, 2> sends{};
        for (const int i : {0, 1}) MPI_Isend(&sent[i], 1, MPI_INT, rank, 0, comm, &sends[i]);
        std::this_thread::sleep_for(60ms);  // until the progress thread sleeps between polls
        run({{call::start}});
        int second = 0;
        if (probes) {
            MPI_Message found = MPI_MESSAGE_NULL;
            MPI_Mprobe(rank, 0, comm, &found, MPI_STATUS_IGNORE);
            MPI_Mrecv(&second, 1, MPI_INT, &found, MPI_STATUS_IGNORE);
        } else {
            MPI_Recv(&second, 1, MPI_INT, rank, 0, comm, MPI_STATUS_IGNORE);
        }
        run({{call::wait}});
        MPI_Waitall(2, sends.data(), MPI_STATUSES_IGNORE);
        EXPECT_EQ((values{in.to_vector()[0], second}), sent);
    }
}

TEST_P(DrequestTest, SendsToItselfFromAnAbsoluteAddress) {
    const int length = 3000;
    auto out = make(pattern(length, rank)), in = make(values(length));
    MPI_Aint address = 0;
    MPI_Get_address(out.get_data(), &address);
    MPI_Datatype absolute = {};
    MPI_Type_create_hindexed(1, &length, &address, MPI_INT, &absolute);
    MPI_Type_commit(&absolute);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Send_init(MPI_BOTTOM, 1, absolute, rank, 0, comm, &request);
    MPI_Type_free(&absolute);
    adopt(request);
    receive(in, rank, 0);
    EXPECT_EQ(run(exchange_two)[1].error, MPI_SUCCESS);
    EXPECT_TRUE(in.to_vector() == pattern(length, rank));
}

TEST_P(DrequestTest, KnowsARequestWhoseHandleAPlainStartReplaced) {
    if (GetParam() != "cpu_host") GTEST_SKIP() << "MPI_Start takes only host memory";
    values out(100000, 7), in(out.size()), attached(3 * out.size());
    int bytes = static_cast<int>(attached.size() * sizeof(int));
    const int count = static_cast<int>(out.size());
    MPI_Buffer_attach(attached.data(), bytes);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Bsend_init(out.data(), count, MPI_INT, right, 0, comm, &request);
    for (int i = 0; i < 2; ++i) MPI_Start(&request), MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(comm);
    for (int i = 0; i < 2; ++i)
        MPI_Recv(in.data(), count, MPI_INT, left, 0, comm, MPI_STATUS_IGNORE);
    adopt(request);
    void* detached = nullptr;
    MPI_Buffer_detach(&detached, &bytes);
    EXPECT_TRUE(in == out);
}

TEST_P(DrequestTest, TakesProcNullAsAnEmptyMessage) {
    auto data = make({7});
    receive(data, MPI_PROC_NULL, 0);
    send(data, MPI_PROC_NULL, 0);
    const auto done = run(exchange_two)[1];
    EXPECT_EQ(done.error, MPI_SUCCESS);
    EXPECT_EQ(done.bytes, 0);
    EXPECT_EQ(done.statuses[0].MPI_SOURCE, MPI_PROC_NULL);
    EXPECT_EQ(done.statuses[0].MPI_TAG, MPI_ANY_TAG);
    EXPECT_EQ(data.to_vector(), values{7});
}

TEST_P(DrequestTest, FindsAnInactiveOrNullRequestComplete) {
    auto data = make({0});
    receive(data, left, 0);
    const auto done =
        run({{call::test, 0}, {call::test, 1}, {call::testall, 0, 2}, {call::testany, 0, 2}});
    for (const auto& result : done) {
        EXPECT_EQ(result.error, MPI_SUCCESS);
        EXPECT_EQ(result.flag, 1);
        EXPECT_EQ(result.bytes, 0);
        EXPECT_EQ(result.statuses[0].MPI_SOURCE, MPI_ANY_SOURCE);
    }
    EXPECT_EQ(done[3].index, MPI_UNDEFINED);
}

TEST_P(DrequestTest, TestsAllOrAnyOfSeveral) {
    auto late = make({0}), early = make({0});
    receive(late, left, 1);
    receive(early, left, 2);
    const auto before = run({{call::startall, 0, 2}, {call::testany, 0, 2}, {call::test, 1}});
    EXPECT_EQ(before[1].flag, 0);
    EXPECT_EQ(before[2].flag, 0);
    MPI_Barrier(comm);
    MPI_Send(&rank, 1, MPI_INT, right, 2, comm);
    const auto one = run({{call::testall, 0, 2}, {call::waitany, 0, 2}});
    EXPECT_EQ(one[0].flag, 0);
    EXPECT_EQ(one[1].index, 1);
    EXPECT_EQ(one[1].statuses[0].MPI_TAG, 2);
    MPI_Barrier(comm);
    MPI_Send(&size, 1, MPI_INT, right, 1, comm);
    while (!run({{call::testall, 0, 2}})[0].flag) std::this_thread::sleep_for(1ms);
    EXPECT_EQ(program->results[0].statuses[0].MPI_TAG, 1);
    EXPECT_EQ(early.to_vector(), values{left});
    EXPECT_EQ(late.to_vector(), values{size});
}

TEST_P(DrequestTest, FollowsDatatypesAndCommunicatorsThatWereFreed) {
    // Elements 4, 5 and 1 of every 7 arrive in columns of a matrix with rows of 300.
    MPI_Datatype picked = {}, record = {}, column = {}, next_column = {};
    const values lengths{2, 1}, places{4, 1};
    MPI_Type_indexed(2, lengths.data(), places.data(), MPI_INT, &picked);
    MPI_Type_create_resized(picked, 0, 7 * sizeof(int), &record);
    MPI_Type_vector(3, 1, 300, MPI_INT, &column);
    MPI_Type_create_resized(column, 0, sizeof(int), &next_column);
    MPI_Type_commit(&record);
    MPI_Type_commit(&next_column);
    MPI_Comm reversed = MPI_COMM_NULL;
    MPI_Comm_split(comm, 0, -rank, &reversed);

    auto out = make(pattern(700, rank)), in = make(values(900, -1));
    MPI_Request to = {}, from = {};
    MPI_Ssend_init(out.get_data(), 100, record, size - 1 - right, 0, reversed, &to);
    MPI_Recv_init(in.get_data(), 120, next_column, size - 1 - left, 0, reversed, &from);
    for (auto* type : {&picked, &record, &column, &next_column}) MPI_Type_free(type);
    MPI_Comm_free(&reversed);
    adopt(from);
    adopt(to);
    EXPECT_EQ(run(exchange_two)[1].bytes, 300 * sizeof(int));

    const values sent = pattern(700, left);
    values expected(900, -1);
    for (int i = 0; i < 300; ++i) {
        expected[i % 3 * 300 + i / 3] = sent[i / 3 * 7 + values{4, 5, 1}[i % 3]];
    }
    EXPECT_EQ(in.to_vector(), expected);
}

TEST_P(DrequestTest, SharesACopyAmongBlocks) {
    // MPI reads the short one at its start, and its gaps give each of a few threads some work.
    for (const auto& [length, stride] : {std::pair{200, 2}, {100003, 1}}) {
        const int first = static_cast<int>(requests.size());
        auto out = make(values(length)), in = make(values(length));
        MPI_Datatype spaced = {};
        MPI_Type_create_resized(MPI_INT, 0, stride * MPI_Aint{sizeof(int)}, &spaced);
        MPI_Type_commit(&spaced);
        MPI_Request from = {}, to = {};
        MPI_Recv_init(in.get_data(), length / stride, spaced, left, 0, comm, &from);
        MPI_Send_init(out.get_data(), length / stride, spaced, right, 0, comm, &to);
        MPI_Type_free(&spaced);
        adopt(from);
        adopt(to);
        int round = 0;
        for (const int blocks : {1, 1, 3}) {
            assign(out, pattern(length, rank, ++round));
            const auto done = run({{call::start_block, first},
                                   {call::start_block, first + 1},
                                   {call::wait_block, first},
                                   {call::wait_block, first + 1}},
                                  blocks);
            for (const auto& result : done) EXPECT_EQ(result.error, MPI_SUCCESS);
            values expected = pattern(length, left, round);
            for (int i = 0; i < length; ++i) expected[i] *= i % stride == 0;
            EXPECT_TRUE(in.to_vector() == expected) << length << " in " << blocks;
        }
    }
}

TEST_P(DrequestTest, IsPendingWhileSomeBlocksHaveYetToStartIt) {
    auto out = make(pattern(500, rank)), in = make(values(500));
    send(out, rank, 0);
    receive(in, rank, 0);
    const auto done = run({{call::start, 1},
                           {call::start_half, 0, 0},
                           {call::test, 0},
                           {call::start_half, 0, 1},
                           {call::waitall, 0, 2}});
    EXPECT_EQ(done[2].flag, 0);
    EXPECT_TRUE(in.to_vector() == pattern(500, rank));
}

TEST_P(DrequestTest, CanBeStartedOnOneSideAndFinishedOnTheOther) {
    for (const int length : {1, 40}) {
        const int first = static_cast<int>(requests.size());
        auto out = make(pattern(length, rank)), in = make(values(length));
        receive(in, left, 0);
        send(out, right, 0);
        const MPIX_Drequest* pair = program->requests + first;
        for (int round = 0; round < 4; ++round) {
            in.fill(0), exec->synchronize();
            if (round % 2) {
                EXPECT_EQ(MPIX_Startall(2, pair), MPI_SUCCESS);
                EXPECT_EQ(run({{call::waitall, first, 2}})[0].bytes, length * sizeof(int));
            } else {
                EXPECT_EQ(run({{call::startall, first, 2}})[0].error, MPI_SUCCESS);
                EXPECT_EQ(MPIX_Waitall(2, pair, MPI_STATUSES_IGNORE), MPI_SUCCESS);
            }
            EXPECT_EQ(in.to_vector(), pattern(length, left));
        }
    }
}

TEST_P(DrequestTest, CompletesWhileTheHostLaunchesAllocatesAndFrees) {
    auto in = make(values(5)), out = make(pattern(5, rank));
    receive(in, left, 0);
    launch({{call::start}, {call::wait}});
    std::this_thread::sleep_for(5ms);
    // None of this may wait for the kernel, which waits for the send that follows.
    array<int> large(exec, std::size_t{1} << 20);
    send(large, MPI_PROC_NULL, 0);
    EXPECT_EQ(MPIX_Free_drequest(&program->requests[1]), MPI_SUCCESS);
#ifdef SUMAC_TEST_NVCC
    if (has_real_gpu) {
        EXPECT_EQ(launch_other_kernel(stream.get()), 0);
    }
#endif
    send(out, right, 0);
    MPI_Barrier(comm);
    EXPECT_EQ(MPIX_Start(program->requests[2]), MPI_SUCCESS);
    large.resize_and_reset(0);  // this does wait for it
    EXPECT_EQ(MPIX_Wait(&program->requests[2], MPI_STATUS_IGNORE), MPI_SUCCESS);
    EXPECT_EQ(finish()[1].error, MPI_SUCCESS);
    EXPECT_EQ(in.to_vector(), pattern(5, left));
}

TEST(Ring, HoldsAStartBackUntilItsPlaceIsFree) {
    const auto device = std::make_unique<kt::device_tables>();
    const auto host = std::make_unique<kt::host_tables>();
    device->tickets = kt::capacity;
    const auto posted = std::async(std::launch::async, [&] {
        kt::post({device.get(), host.get()}, 1, 42);
    });
    EXPECT_EQ(posted.wait_for(10ms), std::future_status::timeout);
    kt::poke(&host->taken, 1);
    posted.wait();
    EXPECT_EQ(kt::payload(host->ring[0]), 42);
}

INSTANTIATE_TEST_SUITE_P(, DrequestTest,
                         testing::Values("cpu_host", "cpu_pinned", "cpu_unified", "cpu_device",
                                         "kernel_host", "kernel_pinned", "kernel_unified",
                                         "kernel_device", "kernel_async"),
                         parameter_name);

}  // namespace
}  // namespace sumac::test
