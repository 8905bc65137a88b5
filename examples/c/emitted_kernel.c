/* Calls kernels that `sumac emit` wrote. The program does not link Sumac.
 *
 *     printf '1.5 -0.5\n-0.5 1.5\n' > m0.txt
 *     sumac emit m0.txt --target c --name m0 -o m0.c
 *     sumac emit m0.txt --target c --name m0_fixed --n 1001 -o m0_fixed.c
 *     cc -O2 -march=native emitted_kernel.c m0.c m0_fixed.c */

#include <stdio.h>

void m0(int n, const double* b, int ldb, double* c, int ldc);  // by default
void m0_fixed(const double* b, double* c);                     // with --n

enum { n = 1001 };

int main(void) {
    static double points[2 * n], ends[2 * n], fixed_ends[2 * n];
    for (int j = 0; j < n; ++j) points[j] = j + 0.25, points[n + j] = j + 0.75;

    m0(n, points, n, ends, n);
    m0_fixed(points, fixed_ends);

    int wrong = 0;
    for (int row = 0; row < 2; ++row) {
        for (int j = 0; j < n; ++j) {
            wrong += ends[row * n + j] != j + row || fixed_ends[row * n + j] != j + row;
        }
    }
    printf("%d of %d entries are wrong\n", wrong, 2 * n);
    return wrong > 0;
}
