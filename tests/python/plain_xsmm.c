/* The six calls of libxsmm that PyFR makes, as plain loops, so that stock PyFR can be the tests'
   reference where libxsmm 2 is not installed. */

#include <stdlib.h>

struct product {
    int is_single, m, n, k, ldb, ldc;
    double alpha, beta, a[];
};

static double at(int is_single, const void* values, int i) {
    return is_single ? ((const float*)values)[i] : ((const double*)values)[i];
}

void libxsmm_init(void) {}
void libxsmm_finalize(void) {}
unsigned long long libxsmm_timer_tick(void) { return 0; }
void libxsmm_fsspmdm_destroy(struct product* p) { free(p); }

struct product* libxsmm_fsspmdm_create(int type, int m, int n, int k, int lda, int ldb, int ldc,
                                       const void* alpha, const void* beta, const void* a) {
    struct product* p = lda == k ? malloc(sizeof *p + sizeof(double) * m * k) : NULL;
    if (!p) return NULL;
    *p = (struct product){type, m, n, k, ldb, ldc, at(type, alpha, 0), at(type, beta, 0)};
    for (int i = 0; i < m * k; ++i) p->a[i] = at(type, a, i);
    return p;
}

void libxsmm_fsspmdm_execute(const struct product* p, const void* b, void* c) {
    for (int i = 0; i < p->m; ++i) {
        for (int j = 0; j < p->n; ++j) {
            const int place = i * p->ldc + j;
            double sum = 0;
            for (int l = 0; l < p->k; ++l)
                sum += p->a[i * p->k + l] * at(p->is_single, b, l * p->ldb + j);
            sum = p->alpha * sum + (p->beta == 0 ? 0 : p->beta * at(p->is_single, c, place));
            if (p->is_single) {
                ((float*)c)[place] = (float)sum;
            } else {
                ((double*)c)[place] = sum;
            }
        }
    }
}
