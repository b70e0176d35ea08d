// The standard headers are where a compiler or a C library that is too new for nvcc fails.
#include <cmath>
#include <functional>

__global__ void roots(float *values) { values[threadIdx.x] = sqrtf(values[threadIdx.x]); }

void launch(float *values) { roots<<<1, 32>>>(values); }

// It is linked, and never run.
int main() { return 0; }
