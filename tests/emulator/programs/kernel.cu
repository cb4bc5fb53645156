// For nvcc and hipcc: device variables work, and only the launch fails.
#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#define GPU(name) cuda##name
#endif

#include <stdio.h>

__device__ int table[4];
__managed__ int counter;

__global__ void twice(int *value) { *value *= 2 + table[0] + counter; }

#define EXPECT(condition) \
  if (!(condition)) return printf("failed: %s\n", #condition)

int main() {
  const int written = 42;
  int read = 0;
  int *device = nullptr;
  EXPECT(GPU(MemcpyToSymbol)(table, &written, sizeof written, sizeof(int)) == 0);
  EXPECT(GPU(GetSymbolAddress)(reinterpret_cast<void **>(&device), table) == 0);
  EXPECT(GPU(Memcpy)(&read, device + 1, sizeof read, GPU(MemcpyDefault)) == 0 && read == written);
  EXPECT(GPU(MemcpyFromSymbol)(&read, table, sizeof read, sizeof table) == GPU(ErrorInvalidValue));
  counter = 7;
  EXPECT(GPU(Memcpy)(&read, &counter, sizeof read, GPU(MemcpyDefault)) == 0 && read == 7);
  for (int i = 0; i < 2; ++i) {
    twice<<<1, 1>>>(device);
    EXPECT(GPU(GetLastError)() == GPU(ErrorNotSupported));
  }
  puts("as expected");
}
