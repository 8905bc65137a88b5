/* What the tests of the C interface check with. */

#include <sumac/sumac.h>

#include <stdio.h>
#include <string.h>

static int failures;
static const char* device;
static sumac_executor* exec;

static void expect(int holds, const char* text, int line) {
    if (holds) return;
    ++failures;
    printf("line %d: not so: %s\n  the last error is: %s\n", line, text, sumac_last_error());
}

#define EXPECT(condition) expect(!!(condition), #condition, __LINE__)
#define SUCCEEDS(call) EXPECT((call) == SUMAC_SUCCESS)
#define FAILS(call, status, words) EXPECT((call) == (status) && strstr(sumac_last_error(), words))
#define REFUSED(call, words) FAILS(call, SUMAC_ERROR_INVALID_ARGUMENT, words)

static void* upload(const sumac_executor* to, const void* values, size_t bytes) {
    void* there = NULL;
    SUCCEEDS(sumac_allocate(to, bytes, 1, &there));
    SUCCEEDS(sumac_copy(to, there, NULL, values, bytes));
    return there;
}

/* Gives 0, or else the status to exit with. */
static int start_on_device(int argc, char** argv) {
    device = argc > 1 ? argv[1] : "omp";
    if (sumac_executor_create(device, &exec) != SUMAC_SUCCESS) {
        printf("%s: Skipped\n%s\n", device, sumac_last_error());
        return strcmp(device, "omp") == 0 ? 1 : 77;
    }
    return 0;
}
