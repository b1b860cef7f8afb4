#include "runtime/device/cpu/Machine.h"

#include <cpuid.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <limits>
#include <map>
#include <optional>

namespace gnnc {
namespace {

/// A file's number at `Position`, unless it is a word such as "max" or -1.
std::optional<int64_t> readNumber(const std::string &Path, int Position = 0) {
  std::ifstream File(Path);
  int64_t Value = -1;
  for (int I = 0; I <= Position; ++I)
    File >> Value;
  return File && Value >= 0 ? std::optional(Value) : std::nullopt;
}

/// The number after `Key` in a file of such lines.
std::optional<int64_t> readEntry(const std::string &Path,
                                 const std::string &Key) {
  std::ifstream File(Path);
  int64_t Value = 0;
  for (std::string Word; File >> Word;)
    if (Word == Key && File >> Value)
      return Value;
  return std::nullopt;
}

/// This process's cgroup and its ancestors, in either version of the layout.
std::vector<std::string> cgroupFolders(const std::string &Controller) {
  std::vector<std::string> Folders;
  std::ifstream File("/proc/self/cgroup");
  for (std::string Line; std::getline(File, Line);) {
    size_t First = Line.find(':');
    size_t Second = Line.find(':', First + 1);
    std::string Names = Line.substr(First + 1, Second - First - 1);
    if (!Names.empty() &&
        ("," + Names + ",").find("," + Controller + ",") == std::string::npos)
      continue;
    std::string Root = "/sys/fs/cgroup/" + Names;
    std::string Path = Line.substr(Second + 1);
    for (; Path.size() > 1 && Path[0] == '/'; Path.resize(Path.rfind('/')))
      Folders.push_back(Root + Path + "/");
    Folders.push_back(Root + "/");
  }
  return Folders;
}

bool hasExtendedFeature(unsigned Leaf, unsigned Bit) {
  unsigned Eax = 0, Ebx = 0, Ecx = 0, Edx = 0;
  return __get_cpuid(Leaf, &Eax, &Ebx, &Ecx, &Edx) != 0 && (Ecx & Bit) != 0;
}

} // namespace

int defaultThreadCount() {
  cpu_set_t Mask;
  int64_t Count = sched_getaffinity(0, sizeof(Mask), &Mask) == 0
                      ? CPU_COUNT(&Mask)
                      : sysconf(_SC_NPROCESSORS_ONLN);
  auto Limit = [&](std::optional<int64_t> Quota,
                   std::optional<int64_t> Period) {
    if (Quota && Period && *Period > 0)
      Count = std::min(Count, (*Quota + *Period - 1) / *Period);
  };
  for (const std::string &Folder : cgroupFolders("cpu")) {
    Limit(readNumber(Folder + "cpu.max"), readNumber(Folder + "cpu.max", 1));
    Limit(readNumber(Folder + "cpu.cfs_quota_us"),
          readNumber(Folder + "cpu.cfs_period_us"));
  }
  return static_cast<int>(std::max<int64_t>(Count, 1));
}

size_t availableMemory() {
  int64_t Bytes = std::numeric_limits<int64_t>::max();
  if (auto KiB = readEntry("/proc/meminfo", "MemAvailable:"))
    Bytes = (*KiB + readEntry("/proc/meminfo", "SwapFree:").value_or(0)) * 1024;
  auto Limit = [&](std::optional<int64_t> Total, std::optional<int64_t> Used) {
    if (Total)
      Bytes = std::min(Bytes, *Total - Used.value_or(0));
  };
  // The page cache counts against a cgroup too, but it gives way.
  for (const std::string &Folder : cgroupFolders("memory")) {
    Limit(readNumber(Folder + "memory.max"),
          readEntry(Folder + "memory.stat", "anon"));
    Limit(readNumber(Folder + "memory.limit_in_bytes"),
          readEntry(Folder + "memory.stat", "total_rss"));
  }
  rlimit Space{};
  if (getrlimit(RLIMIT_AS, &Space) == 0 && Space.rlim_cur != RLIM_INFINITY)
    Limit(Space.rlim_cur,
          readNumber("/proc/self/statm").value_or(0) * sysconf(_SC_PAGESIZE));
  return std::max<int64_t>(Bytes, 0);
}

std::vector<std::string>
missingCpuFeatures(const std::vector<std::string> &Features) {
  // The builtin also checks that the operating system saves the registers.
#define GNNC_FEATURE(Name)                                                     \
  {Name, static_cast<bool>(__builtin_cpu_supports(Name))}
  std::map<std::string_view, bool> Present = {
      GNNC_FEATURE("sse3"),
      GNNC_FEATURE("ssse3"),
      GNNC_FEATURE("sse4.1"),
      GNNC_FEATURE("sse4.2"),
      GNNC_FEATURE("popcnt"),
      GNNC_FEATURE("avx"),
      GNNC_FEATURE("avx2"),
      GNNC_FEATURE("fma"),
      GNNC_FEATURE("bmi"),
      GNNC_FEATURE("bmi2"),
      GNNC_FEATURE("avx512f"),
      GNNC_FEATURE("avx512vl"),
      GNNC_FEATURE("avx512bw"),
      GNNC_FEATURE("avx512dq"),
      GNNC_FEATURE("avx512cd"),
      GNNC_FEATURE("avx512bf16"),
      {"f16c", hasExtendedFeature(1, bit_F16C)},
      {"movbe", hasExtendedFeature(1, bit_MOVBE)},
      {"lzcnt", hasExtendedFeature(0x80000001, bit_LZCNT)}};
#undef GNNC_FEATURE
  std::vector<std::string> Missing;
  for (const std::string &Feature : Features)
    if (!Present[Feature])
      Missing.push_back(Feature);
  return Missing;
}

} // namespace gnnc
