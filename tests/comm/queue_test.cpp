#include "ranks.hpp"

#include <sumac/gpu_executor.hpp>

#include <array>
#include <chrono>
#include <thread>

namespace sumac::test {
namespace {

class QueueTest : public OnRanks {
protected:
    void SetUp() override {
        OnRanks::SetUp();
        if (IsSkipped()) return;
        ASSERT_EQ(MPIX_Create_queue(stream.get(), &queue), MPI_SUCCESS);
    }

    void TearDown() override {
        if (queue) {
            synchronize();
            EXPECT_EQ(MPIX_Free_queue(queue), MPI_SUCCESS);
        }
        OnRanks::TearDown();
    }

    void synchronize() const {
        if (!stream.get()) return;
        CudaExecutor::create(0, exec->get_master(), std::make_shared<CudaAllocator>(), stream.get())
            ->synchronize();
    }

    void enqueue_send(const array<int>& data, int tag, MPI_Request* request = nullptr) {
        EXPECT_EQ(MPIX_Enqueue_send(data.get_const_data(), data.get_size(), MPI_INT, right, tag,
                                    comm, queue, request),
                  MPI_SUCCESS);
    }

    void enqueue_receive(array<int>& data, int tag, MPI_Request* request = nullptr) {
        EXPECT_EQ(MPIX_Enqueue_recv(data.get_data(), data.get_size(), MPI_INT, left, tag, comm,
                                    queue, request),
                  MPI_SUCCESS);
    }

    MPIX_Queue queue = nullptr;
};

TEST_P(QueueTest, PassesDataRoundTheRingInStreamOrder) {
    // The longest has enough blocks, even of two threads, that they split its one run.
    for (const int length : {0, 1, 70001}) {
        auto one = make(pattern(length, rank)), other = make(values(length));
        for (int hop = 0; hop < size + 1; ++hop) {
            enqueue_receive(other, 0);
            enqueue_send(one, 0);
            EXPECT_EQ(MPIX_Enqueue_start(queue), MPI_SUCCESS);
            EXPECT_EQ(MPIX_Enqueue_wait(queue), MPI_SUCCESS);
            one.swap(other);
        }
        synchronize();
        EXPECT_TRUE(one.to_vector() == pattern(length, left)) << length;
    }
}

TEST_P(QueueTest, TellsAnOperationThatRepeatsFromOneThatDiffers) {
    for (const int length : {2, 100}) {
        auto out = make(values(length)), in = make(values(length));
        for (int round = 0; round < 8; ++round) {
            const int count = length - round / 2 % 2, tag = round / 4;
            auto expected = pattern(length, left, round);
            expected.resize(count), expected.resize(length, -1);
            exec->copy(length, make(pattern(length, rank, round)).get_const_data(), out.get_data());
            in.fill(-1);
            exec->synchronize();
            enqueue_receive(in, tag);
            MPIX_Enqueue_send(out.get_data(), count, MPI_INT, right, tag, comm, queue, nullptr);
            EXPECT_EQ(MPIX_Enqueue_start(queue), MPI_SUCCESS);
            EXPECT_EQ(MPIX_Enqueue_wait(queue), MPI_SUCCESS);
            synchronize();
            EXPECT_EQ(in.to_vector(), expected) << round;
        }
    }
}

TEST_P(QueueTest, ReplaysWhatWasCaptured) {
    if (GetParam() != "device") GTEST_SKIP() << "one kind of GPU memory will do";
    const auto call = [](const char* name, auto... arguments) {
        return reinterpret_cast<int (*)(decltype(arguments)...)>(driver_function(name))(
            arguments...);
    };
    void* context = nullptr;
    ASSERT_EQ(call("cuDevicePrimaryCtxRetain", &context, 0), 0);
    ASSERT_EQ(call("cuCtxPushCurrent_v2", context), 0);
    for (const int length : {1, 900001}) {  // the longer needs new pinned memory
        auto one = make(pattern(length, rank)), other = make(values(length));
        void *graph = nullptr, *replay = nullptr;
        synchronize();
        ASSERT_EQ(call("cuStreamBeginCapture_v2", stream.get(), 0), 0);
        for (int hop = 0; hop < 2; ++hop, one.swap(other)) {
            enqueue_receive(other, 0);
            enqueue_send(one, 0);
            EXPECT_EQ(MPIX_Enqueue_start(queue), MPI_SUCCESS);
            EXPECT_EQ(MPIX_Enqueue_wait(queue), MPI_SUCCESS);
        }
        ASSERT_EQ(call("cuStreamEndCapture", stream.get(), &graph), 0);
        ASSERT_EQ(call("cuGraphInstantiateWithFlags", &replay, graph, 0ULL), 0);
        for (int round = 1; round < 3; ++round) {
            assign(one, pattern(length, rank, round));
            EXPECT_EQ(call("cuGraphLaunch", replay, stream.get()), 0);
            synchronize();
            EXPECT_TRUE(other.to_vector() == pattern(length, left, round));
            EXPECT_TRUE(one.to_vector() == pattern(length, (left + size - 1) % size, round));
        }
        EXPECT_EQ(call("cuGraphExecDestroy", replay) + call("cuGraphDestroy", graph), 0);
    }
    EXPECT_EQ(call("cuCtxPopCurrent_v2", &context), 0);
}

TEST_P(QueueTest, NamesTheMessageOfALaunchThatFailsAndCanStartItAgain) {
    if (GetParam() != "device" || has_real_gpu)
        GTEST_SKIP() << "only the stand-in fails on request";
    auto out = make({rank}), in = make({-1});
    enqueue_receive(in, 6);
    enqueue_send(out, 6);
    const captured_errors errors;
    make_launches_fail(true);
    EXPECT_EQ(MPIX_Enqueue_start(queue), MPI_ERR_OTHER);
    make_launches_fail(false);
    EXPECT_TRUE(errors.contains("with tag 6 did not start"));
    EXPECT_EQ(MPIX_Enqueue_start(queue), MPI_SUCCESS);
    EXPECT_EQ(MPIX_Enqueue_wait(queue), MPI_SUCCESS);
    synchronize();
    EXPECT_EQ(in.to_vector(), values{left});
}

TEST_P(QueueTest, StartsManyOperationsInOrder) {
    constexpr int messages = 40;
    std::vector<array<int>> out(messages), in(messages);
    for (int i = 0; i < messages; ++i) {
        enqueue_send(out[i] = make(pattern(i % 9 ? 1 : 9000, rank, i)), 0);
        // One goes alone, or a reversal of both the sends and the receives would pass.
        if (i == 0) MPIX_Enqueue_start(queue);
        enqueue_receive(in[i] = make(values(out[i].get_size())), 0);
    }
    MPIX_Enqueue_start(queue);
    MPIX_Enqueue_wait(queue);
    synchronize();
    for (int i = 0; i < messages; ++i) {
        EXPECT_TRUE(in[i].to_vector() == pattern(in[i].get_size(), left, i)) << i;
    }
}

TEST_P(QueueTest, LetsTheHostWaitWithOrWithoutTheStream) {
    enum stream_waits { never, at_once, once_the_message_is_there };
    for (const auto when : {never, at_once, once_the_message_is_there}) {
        auto out = make(pattern(30, rank, when)), in = make(values(31));
        std::array<MPI_Request, 2> both{};
        std::array<MPI_Status, 2> statuses{};
        enqueue_send(out, 6, &both[1]);
        enqueue_receive(in, MPI_ANY_TAG, &both[0]);  // last, so that no later wait covers for it
        MPIX_Enqueue_start(queue);
        if (when == once_the_message_is_there)
            std::this_thread::sleep_for(std::chrono::milliseconds(20));
        if (when != never) MPIX_Enqueue_wait(queue);
        EXPECT_EQ(MPI_Waitall(2, both.data(), statuses.data()), MPI_SUCCESS);
        int count = 0;
        MPI_Get_count(&statuses[0], MPI_INT, &count);
        EXPECT_EQ(count, 30);
        EXPECT_EQ(statuses[0].MPI_SOURCE, left);
        EXPECT_EQ(statuses[0].MPI_TAG, 6);
        values expected = pattern(30, left, when);
        expected.push_back(0);
        if (GetParam() == "unified") {  // with no wait for the stream
            EXPECT_EQ(values(in.get_data(), in.get_data() + in.get_size()), expected);
        }
        EXPECT_EQ(in.to_vector(), expected);
    }
}

TEST_P(QueueTest, CompletesTheHostsRequestOnlyOnceTheStreamHasDelivered) {
    if (GetParam() != "device") GTEST_SKIP() << "one kind of staged memory will do";
    auto first = make({0}), second = make({0});
    MPI_Request request = MPI_REQUEST_NULL;
    MPIX_Enqueue_recv(first.get_data(), 1, MPI_INT, rank, 1, comm, queue, nullptr);
    // One wait kernel takes 32 operations, in any order, so these put the second in the next.
    for (int i = 1; i < 32; ++i)
        MPIX_Enqueue_recv(first.get_data(), 0, MPI_INT, MPI_PROC_NULL, 0, comm, queue, nullptr);
    MPIX_Enqueue_recv(second.get_data(), 1, MPI_INT, rank, 2, comm, queue, &request);
    MPIX_Enqueue_start(queue);
    MPIX_Enqueue_wait(queue);
    MPI_Ssend(&size, 1, MPI_INT, rank, 2, comm);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    int done = 0;
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    EXPECT_FALSE(done) << "the stream is still waiting for the first";
    MPI_Send(&size, 1, MPI_INT, rank, 1, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_EQ(second.to_vector(), values{size});
}

TEST_P(QueueTest, TakesTheCommunicatorFromTheQueueAndAnyDatatype) {
    auto out = make(pattern(6, rank)), in = make(values(3));
    const captured_errors errors;
    EXPECT_EQ(MPIX_Enqueue_recv(in.get_data(), 3, MPI_INT, left, 0, queue, nullptr), MPI_ERR_COMM);
    EXPECT_TRUE(errors.contains("neither the call nor the queue has a communicator"));
    MPIX_Free_queue(queue);
    ASSERT_EQ(MPIX_Create_queue(comm, stream.get(), &queue), MPI_SUCCESS);

    MPI_Datatype every_other = {};
    MPI_Type_vector(3, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    MPI_Request sent = {}, received = {};
    MPIX_Enqueue_send(out.get_data(), 1, every_other, right, 0, queue, &sent);
    MPIX_Enqueue_recv(in.get_data(), 3, MPI_INT, left, 0, queue, &received);
    MPI_Type_free(&every_other);
    MPI_Request_free(&received);
    MPIX_Enqueue_start(queue);
    MPIX_Enqueue_wait(queue);
    synchronize();
    MPIX_Enqueue_wait(queue);  // lets go of the send, so that it dies inside MPI_Wait
    EXPECT_EQ(MPI_Wait(&sent, MPI_STATUS_IGNORE), MPI_SUCCESS);
    const values all = pattern(6, left);
    EXPECT_EQ(in.to_vector(), (values{all[0], all[2], all[4]}));
}

TEST_P(QueueTest, TakesItselfAnySourceAndProcNullOnACommunicatorThatWasFreed) {
    auto out = make(pattern(5, rank)), in = make(values(5)), untouched = make({7});
    MPI_Comm brief = MPI_COMM_NULL;
    MPI_Comm_dup(comm, &brief);
    std::array<MPI_Request, 2> both{};
    std::array<MPI_Status, 2> statuses{};
    MPIX_Enqueue_recv(in.get_data(), 5, MPI_INT, MPI_ANY_SOURCE, 0, brief, queue, &both[0]);
    MPIX_Enqueue_recv(untouched.get_data(), 1, MPI_INT, MPI_PROC_NULL, 0, brief, queue, &both[1]);
    MPIX_Enqueue_send(out.get_data(), 5, MPI_INT, MPI_PROC_NULL, 0, brief, queue, nullptr);
    MPIX_Enqueue_send(out.get_data(), 5, MPI_INT, rank, 0, brief, queue, nullptr);
    MPI_Comm_free(&brief);
    MPIX_Enqueue_start(queue);
    MPIX_Enqueue_wait(queue);
    EXPECT_EQ(MPI_Waitall(2, both.data(), statuses.data()), MPI_SUCCESS);
    EXPECT_EQ(statuses[0].MPI_SOURCE, rank);
    EXPECT_EQ(statuses[1].MPI_SOURCE, MPI_PROC_NULL);
    synchronize();
    EXPECT_EQ(in.to_vector(), pattern(5, rank));
    EXPECT_EQ(untouched.to_vector(), values{7});
}

TEST_P(QueueTest, NamesThePeerAndTagOfAMessageThatNeverComes) {
    auto in = make({5});
    enqueue_receive(in, 77);
    const captured_errors errors;
    MPIX_Set_timeout(0.005);
    MPIX_Enqueue_start(queue);
    MPIX_Enqueue_wait(queue);
    synchronize();
    MPIX_Set_timeout(0);
    EXPECT_TRUE(errors.contains("from rank " + std::to_string(left) + " with tag 77 is still"));
    EXPECT_EQ(in.to_vector(), values{5});
}

TEST_P(QueueTest, DeliversOnceHoweverLateTheHostWaits) {
    if (GetParam() != "device" || size > 2 || rank > 0) GTEST_SKIP() << "once will do";
    auto in = make(values(3)), nothing = make({});
    receive(nothing, MPI_PROC_NULL, 0);
    MPIX_Drequest& heir = program->requests[0];
    const unsigned short queued_index = heir.index + 1;
    MPI_Request late = MPI_REQUEST_NULL;
    MPIX_Enqueue_recv(in.get_data(), 3, MPI_INT, rank, 0, comm, queue, &late);
    MPIX_Enqueue_start(queue);
    MPI_Send(pattern(3, rank).data(), 3, MPI_INT, rank, 0, comm);
    for (int done = 0; !done;) MPI_Request_get_status(late, &done, MPI_STATUS_IGNORE);
    MPIX_Enqueue_wait(queue);
    assign(in, {4, 5, 6});

    // Another request gets the slot that the queued one had.
    while (heir.index != queued_index) {
        MPIX_Free_drequest(&heir);
        ASSERT_EQ(MPIX_Get_drequest(requests[0], &heir), MPI_SUCCESS);
    }
    MPIX_Start(heir);
    EXPECT_EQ(MPI_Wait(&late, MPI_STATUS_IGNORE), MPI_SUCCESS);
    MPI_Status status{};
    MPIX_Wait(&heir, &status);
    EXPECT_EQ(status.MPI_SOURCE, MPI_PROC_NULL);
    EXPECT_EQ(in.to_vector(), (values{4, 5, 6}));
}

TEST_P(QueueTest, RefusesAFreeWithWorkInFlight) {
    auto in = make({0});
    enqueue_receive(in, 8);
    const captured_errors errors;
    EXPECT_EQ(MPIX_Free_queue(queue), MPI_ERR_PENDING);
    MPIX_Enqueue_start(queue);
    EXPECT_EQ(MPIX_Free_queue(queue), MPI_ERR_PENDING);
    EXPECT_EQ(MPIX_Enqueue_start(nullptr), MPI_ERR_ARG);
    EXPECT_TRUE(errors.contains("with tag 8 is still in flight"));
    MPI_Barrier(comm);
    MPI_Send(&rank, 1, MPI_INT, right, 8, comm);
    MPIX_Enqueue_wait(queue);
    synchronize();
    EXPECT_EQ(in.to_vector(), values{left});
}

INSTANTIATE_TEST_SUITE_P(, QueueTest, testing::Values("host", "unified", "device", "async"),
                         parameter_name);

}  // namespace
}  // namespace sumac::test
