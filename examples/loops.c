// Loops to try: vplan explain examples/loops.c

#include <stddef.h>
#include <stdint.h>

void saxpy(float *y, const float *x, float a, size_t n) {
    for (size_t i = 0; i < n; i++)
        y[i] += a * x[i];
}

int32_t dot(const uint8_t *a, const int8_t *b, size_t n) {
    int32_t sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}

size_t keep_positive(int32_t *restrict out, const int32_t *in, size_t n) {
    size_t kept = 0;
    for (size_t i = 0; i < n; i++)
        if (in[i] > 0)
            out[kept++] = in[i];
    return kept;
}

// This one stays scalar: the callback may do anything.
void visit(const int32_t *x, size_t n, void (*callback)(int32_t)) {
    for (size_t i = 0; i < n; i++)
        callback(x[i]);
}
