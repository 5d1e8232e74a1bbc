// What the machine offers: its memory and the features of its CPU.
#include "process.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/platform/x86.h>
#include <unistd.h>

// The number at that position in a file of the kernel's, or 0. This allocates nothing.
static size_t number_in_file(const char *path, int position) {
  char text[128] = {0}, *next = text;
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  ssize_t length = read(file, text, sizeof text - 1);
  close(file);
  size_t number = 0;
  for (int i = 0; length > 0 && i <= position; i++) number = strtoull(next, &next, 10);
  return number;
}

size_t weft_memory_limit(void) {
  static size_t limit; // first asked for before there are threads
  if (limit) return limit;
  size_t machine = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize();
  size_t group = number_in_file("/sys/fs/cgroup/memory.max", 0);
  return limit = group && group < machine ? group : machine;
}

// Linux promises more memory than it has and then kills the process, so we stop a little short.
bool weft_memory_has_room(size_t extra) {
  size_t resident = number_in_file("/proc/self/statm", 1) * (size_t)getpagesize();
  size_t usable = weft_memory_limit() - weft_memory_limit() / 10;
  return extra <= usable && resident <= usable - extra;
}

// Those that LLVM uses for code like ours. Names are arrays so that the table needs no relocation.
static const struct {
  char name[20];
  uint32_t index;
} cpu_features[] = {
    {"avx", x86_cpu_AVX},
    {"avx2", x86_cpu_AVX2},
    {"avx512f", x86_cpu_AVX512F},
    {"avx512bitalg", x86_cpu_AVX512_BITALG},
    {"avx512bw", x86_cpu_AVX512BW},
    {"avx512cd", x86_cpu_AVX512CD},
    {"avx512dq", x86_cpu_AVX512DQ},
    {"avx512ifma", x86_cpu_AVX512_IFMA},
    {"avx512vbmi", x86_cpu_AVX512_VBMI},
    {"avx512vbmi2", x86_cpu_AVX512_VBMI2},
    {"avx512vl", x86_cpu_AVX512VL},
    {"avx512vnni", x86_cpu_AVX512_VNNI},
    {"avx512vpopcntdq", x86_cpu_AVX512_VPOPCNTDQ},
    {"avxvnni", x86_cpu_AVX_VNNI},
    {"bmi", x86_cpu_BMI1},
    {"bmi2", x86_cpu_BMI2},
    {"fma", x86_cpu_FMA},
    {"gfni", x86_cpu_GFNI},
    {"lzcnt", x86_cpu_LZCNT},
    {"movbe", x86_cpu_MOVBE},
    {"popcnt", x86_cpu_POPCNT},
    {"sse3", x86_cpu_SSE3},
    {"sse4.1", x86_cpu_SSE4_1},
    {"sse4.2", x86_cpu_SSE4_2},
    {"sse4a", x86_cpu_SSE4A},
    {"ssse3", x86_cpu_SSSE3},
};

static bool is_listed(const char *list, const char *name) {
  while (*list) {
    list += strspn(list, ",+");
    size_t length = strcspn(list, ",");
    if (length == strlen(name) && memcmp(list, name, length) == 0) return true;
    list += length;
  }
  return false;
}

// glibc has already asked the CPU, which is slow under a hypervisor.
const char *weft_missing_cpu_feature(const char *features) {
  for (size_t i = 0; i < sizeof cpu_features / sizeof *cpu_features; i++)
    if (!x86_cpu_active(cpu_features[i].index) && is_listed(features, cpu_features[i].name))
      return cpu_features[i].name;
  return NULL;
}
