// Device requests that are misused, or whose messages go wrong.

#include "ranks.hpp"

namespace sumac::test {
namespace {

TEST_P(DrequestTest, RefusesNullAndNonPersistentRequests) {
    MPIX_Drequest drequest;
    MPI_Request plain = MPI_REQUEST_NULL;
    const captured_errors errors;
    EXPECT_EQ(MPIX_Get_drequest(plain, &drequest), MPI_ERR_REQUEST);
    MPI_Irecv(nullptr, 0, MPI_INT, rank, 0, comm, &plain);
    EXPECT_EQ(MPIX_Get_drequest(plain, &program->requests[0]), MPI_ERR_REQUEST);
    EXPECT_EQ(run({{call::start}})[0].error, MPI_ERR_REQUEST);
    EXPECT_EQ(MPIX_Free_drequest(&drequest), MPI_ERR_REQUEST);
    EXPECT_TRUE(errors.contains("the request is not persistent"));
    MPI_Send(nullptr, 0, MPI_INT, rank, 0, comm);
    MPI_Wait(&plain, MPI_STATUS_IGNORE);
}

TEST_P(DrequestTest, RefusesASecondStartAndAFreeWhileInFlight) {
    auto in = make({0});
    receive(in, left, 9);
    const captured_errors errors;
    EXPECT_EQ(run({{call::start}, {call::start}})[1].error, MPI_ERR_REQUEST);
    EXPECT_EQ(MPIX_Start(program->requests[0]), MPI_ERR_REQUEST);
    EXPECT_EQ(MPI_Start(&requests[0]), MPI_ERR_PENDING);
    EXPECT_EQ(MPIX_Free_drequest(&program->requests[0]), MPI_ERR_PENDING);
    EXPECT_EQ(MPI_Request_free(&requests[0]), MPI_ERR_PENDING);
    EXPECT_TRUE(errors.contains("receive from rank " + std::to_string(left) +
                                " with tag 9 is still in flight"));
    MPI_Barrier(comm);
    MPI_Send(&rank, 1, MPI_INT, right, 9, comm);
    EXPECT_EQ(run({{call::wait}})[0].error, MPI_SUCCESS);
    EXPECT_EQ(in.to_vector(), values{left});
}

TEST_P(DrequestTest, FailsAStartAfterTheFree) {
    auto in = make({0});
    receive(in, left, 0);
    MPIX_Drequest copy = program->requests[0];
    EXPECT_EQ(MPIX_Free_drequest(&copy), MPI_SUCCESS);
    const captured_errors errors;
    EXPECT_EQ(run({{call::start}, {call::wait}})[1].error, MPI_ERR_REQUEST);
    EXPECT_TRUE(errors.contains("was freed"));
}

TEST_P(DrequestTest, FailsATruncatedReceiveAndThenWorksAgain) {
    for (const int room : {1, 3}) {
        auto in = make(values(8, -1));
        const int index = static_cast<int>(requests.size());
        receive(in, left, 3, room);
        const captured_errors errors;
        for (const int length : {6, room}) {
            launch({{call::start, index}, {call::wait, index}});
            MPI_Send(pattern(length, rank).data(), length, MPI_INT, right, 3, comm);
            const auto done = finish()[1];
            EXPECT_EQ(done.error, length > room ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
            EXPECT_EQ(done.statuses[0].MPI_ERROR, done.error);
        }
        EXPECT_TRUE(errors.contains("with tag 3 failed"));
        values expected = pattern(room, left);
        expected.resize(8, -1);
        EXPECT_EQ(in.to_vector(), expected);
    }
}

TEST_P(DrequestTest, NamesThePeerAndTagOfAMessageThatNeverComes) {
    auto in = make({0});
    receive(in, left, 77);
    const captured_errors errors;
    MPIX_Set_timeout(0.02);
    EXPECT_EQ(run({{call::start}, {call::wait}})[1].error, MPI_ERR_PENDING);
    MPIX_Set_timeout(0);
    EXPECT_TRUE(errors.contains("rank " + std::to_string(rank) + ": the receive from rank " +
                                std::to_string(left) + " with tag 77 is still pending"));
    MPI_Barrier(comm);
    MPI_Send(&rank, 1, MPI_INT, right, 77, comm);
    EXPECT_EQ(run({{call::start}, {call::wait}})[1].error, MPI_SUCCESS);
    EXPECT_EQ(in.to_vector(), values{left});
}

TEST_P(DrequestTest, StartsASendThatPassedTheTimeLimitOnlyOnceMpiIsDone) {
    auto out = make({rank});
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ssend_init(out.get_data(), 1, MPI_INT, rank, 0, comm, &request);
    adopt(request);
    const captured_errors errors;
    MPIX_Set_timeout(0.005);
    EXPECT_EQ(run({{call::start}, {call::wait}})[1].error, MPI_ERR_PENDING);
    MPIX_Set_timeout(0);
    const auto again = run({{call::start}, {call::wait}});
    EXPECT_EQ(again[in_kernel ? 1 : 0].error, MPI_ERR_REQUEST);
    EXPECT_TRUE(errors.contains(in_kernel ? "is still active" : "is still with MPI"));

    int number = -1, flag = 0;
    MPI_Recv(&number, 1, MPI_INT, rank, 0, comm, MPI_STATUS_IGNORE);
    EXPECT_EQ(MPIX_Test(&program->requests[0], &flag, MPI_STATUS_IGNORE), MPI_SUCCESS);
    ASSERT_EQ(flag, 1);
    ASSERT_EQ(MPIX_Start(program->requests[0]), MPI_SUCCESS);
    MPI_Recv(&number, 1, MPI_INT, rank, 0, comm, MPI_STATUS_IGNORE);
    EXPECT_EQ(MPIX_Wait(&program->requests[0], MPI_STATUS_IGNORE), MPI_SUCCESS);
    EXPECT_EQ(number, rank);
}

TEST_P(DrequestTest, RefusesACallFromAnErrorHandler) {
    auto in = make({0});
    receive(in, left, 0);
    int result = MPI_SUCCESS;
    const error_handler handler(comm, [&](int /*error*/) { result = MPI_Finalize(); });
    const captured_errors errors;
    MPIX_Set_timeout(0.005);
    EXPECT_EQ(run({{call::start}, {call::wait}})[1].error, MPI_ERR_PENDING);
    MPIX_Set_timeout(0);
    EXPECT_EQ(result, MPI_ERR_OTHER);
    EXPECT_TRUE(errors.contains("MPI_Finalize: the error handler of a device request cannot"));
}

TEST_P(DrequestTest, DeliversAMessageThatCameBeforeItsReceiveWasCancelled) {
#ifdef MPICH
    GTEST_SKIP() << "MPICH takes no send from an error handler";
#endif
    auto in = make({-1});
    receive(in, rank, 0);
    const error_handler handler(comm, [&](int) { MPI_Ssend(&size, 1, MPI_INT, rank, 0, comm); });
    const captured_errors errors;
    MPIX_Set_timeout(0.005);
    EXPECT_EQ(run({{call::start}, {call::wait}})[1].error, MPI_SUCCESS);
    MPIX_Set_timeout(0);
    EXPECT_TRUE(errors.contains("is still pending"));
    EXPECT_EQ(in.to_vector(), values{size});
}

}  // namespace
}  // namespace sumac::test
