/* Replaces a solver's dgemm on ordinary column-major arrays, on the device that the argument names,
 * or the best here.
 *
 *     cc column_major.c $(pkg-config --cflags --libs sumac) */

#include <stdio.h>
#include <sumac/sumac.h>

enum { m = 3, k = 2, n = 1000, lda = m, ldb = n + 8, ldc = n + 24 };

int main(int argc, char** argv) {
    const double a[k * lda] = {1.5, 0.5, -0.5, -0.5, 0.5, 1.5}, alpha = 2, beta = 0;
    static double b[k * ldb], c[m * ldc];
    for (int i = 0; i < n; ++i) b[i] = i + 0.25, b[i + ldb] = i + 0.75;

    /* Was: dgemm('N', 'T', n, m, k, alpha, b, ldb, a, lda, beta, c, ldc) */
    const sumac_plan_options options = {.size = sizeof options, .host_operands = 1};
    sumac_executor* exec;
    sumac_operator* op;
    if (sumac_executor_create(argc > 1 ? argv[1] : "auto", &exec) ||
        sumac_operator_create_f64(exec, m, k, a, 1, lda, alpha, beta, &options, &op) ||
        sumac_operator_apply_f64(op, n, b, ldb, c, ldc)) {
        fprintf(stderr, "%s\n", sumac_last_error());
        return 1;
    }

    int wrong = 0;
    for (int j = 0; j < m; ++j) {
        for (int i = 0; i < n; ++i) wrong += c[i + j * ldc] != 2 * i + j;
    }
    printf("%d of %d entries are wrong on %s\n", wrong, n * m, sumac_executor_description(exec));

    sumac_operator_destroy(op);
    sumac_executor_destroy(exec);
    return wrong > 0;
}
