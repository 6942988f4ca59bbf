/* Three GPUs, of which the caller uses the last two: one by its id, and one by a CUDA context.
 * With HANG set, reading one never returns. It also stands in for the CUDA driver. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static unsigned devices[3] = {0, 1, 2};

int nvmlInit_v2(void) { return 0; }
int nvmlDeviceGetCount_v2(unsigned* count) { return *count = 3, 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, unsigned** out) {
  return *out = &devices[index], 0;
}
int nvmlDeviceGetHandleByPciBusId_v2(const char* id, unsigned** out) {
  return *out = &devices[*id - '0'], 0;
}
int nvmlDeviceGetName(unsigned* device, char* name, unsigned size) {
  return strncpy(name, "Stand-in", size), 0;
}
int nvmlDeviceGetComputeRunningProcesses_v3(unsigned* device, unsigned* count, int* processes) {
  *count = 2;
  processes[6] = *device == 1 ? getpid() : 1;
  return 0;
}
int nvmlDeviceGetUtilizationRates(unsigned* device, unsigned* rates) {
  while (getenv("HANG")) {
    pause();
  }
  return rates[0] = 40 + *device, rates[1] = 5, 0;
}
int nvmlDeviceGetMemoryInfo(unsigned* device, unsigned long long* bytes) {
  return bytes[0] = 8ULL << 32, bytes[1] = 7ULL << 32, bytes[2] = 1ULL << 32, 0;
}
int nvmlDeviceGetPowerUsage(unsigned* device, unsigned* milliwatts) {
  return *milliwatts = 250500, 0;
}
int nvmlDeviceGetTemperature(unsigned* device, int sensor, unsigned* degrees) { return 3; }
int nvmlDeviceGetClockInfo(unsigned* device, int type, unsigned* mhz) {
  return *mhz = 1000 * type, 0;
}
int nvmlDeviceGetCurrentClocksThrottleReasons(unsigned* device, unsigned long long* reasons) {
  return *reasons = 0x21, 0;
}

int cuDeviceGetCount(int* count) { return *count = 2, 0; }
int cuDeviceGet(int* device, int index) { return *device = 2 * index, 0; }
int cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active) {
  return *active = device, 0;
}
int cuDeviceGetPCIBusId(char* id, int size, int device) { return id[0] = (char)('0' + device), 0; }
