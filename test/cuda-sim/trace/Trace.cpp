#include "test/cuda-sim/trace/Trace.h"

#include "test/cuda-sim/core/Fault.h"

#include <cstring>

namespace gnnc::sim {

template <typename Range>
static void writeNumbers(std::ostream &Out, const Range &Numbers) {
  const char *Separator = "";
  Out << '[';
  for (auto Number : Numbers) {
    Out << Separator << Number;
    Separator = ", ";
  }
  Out << ']';
}

template <typename T> static T readAs(std::span<const std::byte> Bytes) {
  T Value;
  std::memcpy(&Value, Bytes.data(), sizeof(T));
  return Value;
}

Trace::Trace(const Settings &Config, DeviceMemory &Memory)
    : Levels(Config.L1Bytes, Config.L2Bytes), Folder(Config.TraceFolder),
      Memory(Memory), Events(Folder + "/events.jsonl"),
      Arrays(Folder + "/arrays.bin", std::ios::binary) {
  require(Events && Arrays, CUDA_ERROR_INVALID_VALUE,
          "GNNC_SIM_TRACE must be a folder that can be written");
  std::ifstream Described(Folder + "/kernels.txt");
  std::string Name;
  for (Signature Each; Described >> Name >> Each.List >> Each.Tabled;)
    Signatures[Name] = Each;
}

void Trace::addModule(std::string_view Ptx) {
  std::ofstream(Folder + "/module-" + std::to_string(Modules++) + ".ptx")
      << Ptx;
}

void Trace::endEvent() {
  Events << "}\n";
  require(Arrays.flush() && Events.flush(), CUDA_ERROR_UNKNOWN,
          "the trace cannot be written");
}

void Trace::add(const char *Kind, std::initializer_list<Span> Touched,
                std::initializer_list<int64_t> Sizes) {
  uint64_t Bytes = 0;
  uint64_t MemorySectors = 0;
  for (const Span &Range : Touched) {
    if (Range.Bytes == 0)
      continue;
    Allocation &Owner = *Memory.nearest(Range.Address);
    uint64_t Offset = Range.Address - Owner.Base;
    for (uint64_t Sector = Offset / SectorBytes;
         Sector * SectorBytes < Offset + Range.Bytes; ++Sector)
      MemorySectors += Levels.passL1(Owner, Sector) == Level::Memory ? 1 : 0;
    Bytes += Range.Bytes;
  }
  Events << R"({"kind": ")" << Kind << R"(", "bytes": )" << Bytes
         << R"(, "memory_sectors": )" << MemorySectors << R"(, "sizes": )";
  writeNumbers(Events, Sizes);
  endEvent();
}

uint64_t Trace::store(std::span<const std::byte> Bytes) {
  uint64_t Offset = Arrays.tellp();
  Arrays.write(reinterpret_cast<const char *>(Bytes.data()),
               static_cast<std::streamsize>(Bytes.size()));
  return Offset;
}

/// One that does not have 64 bits reads as 0.
std::vector<uint64_t> Trace::argumentsOf(const FinishedLaunch &Launch,
                                         size_t Tabled) {
  std::vector<uint64_t> Arguments;
  for (std::span<const std::byte> Bytes : Launch.Parameters) {
    uint64_t Value =
        Bytes.size() == sizeof(uint64_t) ? readAs<uint64_t>(Bytes) : 0;
    if (Tabled == 0 || !Arguments.empty()) {
      Arguments.push_back(Value);
      continue;
    }
    auto Table = Memory.bytes(Value, Tabled * sizeof(uint64_t));
    Arguments.resize(Tabled);
    std::memcpy(Arguments.data(), Table.data(), Table.size());
  }
  return Arguments;
}

/// An address is written as the number that it points at, such as a row count.
void Trace::writeArguments(std::span<const uint64_t> Arguments) {
  std::vector<int64_t> Values;
  for (uint64_t Value : Arguments) {
    const Allocation *Owner = Memory.nearest(Value);
    if (Owner && Value >= Owner->Base &&
        Value - Owner->Base + sizeof(Value) <= Owner->Bytes.size())
      Value = readAs<uint64_t>(Memory.bytes(Value, sizeof(Value)));
    Values.push_back(static_cast<int64_t>(Value));
  }
  Events << R"(, "arguments": )";
  writeNumbers(Events, Values);
}

/// The header, which starts with the number of items that walk edges, and those
/// items.
void Trace::writeList(uint64_t Address) {
  constexpr uint64_t EntryBytes = 16;
  uint64_t Items = readAs<uint32_t>(Memory.bytes(Address, EntryBytes));
  Events << R"(, "list": )"
         << store(Memory.bytes(Address, (1 + Items) * EntryBytes));
}

void Trace::addLaunch(const FinishedLaunch &Launch) {
  const Profile &Done = Launch.Profiled;
  Events << R"({"kind": "launch", "kernel": ")" << Launch.Kernel
         << R"(", "blocks": )" << Launch.Blocks << R"(, "threads": )"
         << Launch.Threads;
  Signature Known = Signatures[Launch.Kernel];
  std::vector<uint64_t> Arguments = argumentsOf(Launch, Known.Tabled);
  writeArguments(Arguments);
  require(Known.List < std::ssize(Arguments), CUDA_ERROR_INVALID_VALUE,
          "kernels.txt names a missing argument");
  if (Known.List >= 0)
    writeList(Arguments[Known.List]);
  Events << R"(, "basic_blocks": )";
  writeNumbers(Events, Launch.BasicBlockLines);

  std::vector<std::string_view> Paths(Done.Paths.size());
  for (const auto &[Bytes, Number] : Done.Paths)
    Paths[Number] = Bytes;
  Events << R"(, "path_count": )" << Paths.size() << R"(, "paths": )"
         << Arrays.tellp();
  for (std::string_view Path : Paths)
    store(std::as_bytes(std::span(Path)));
  Events << R"(, "path_of_warp": )"
         << store(std::as_bytes(std::span(Done.PathOfWarp)));

  Events << R"(, "traffic": {)";
  const char *Separator = "";
  for (size_t I = 0; I < Done.Lines.size(); ++I) {
    const Traffic &T = Done.Lines[I];
    if (T.Accesses == 0)
      continue;
    Events << Separator << '"' << Done.FirstLine + I << R"(": )";
    writeNumbers(Events,
                 std::array{T.Accesses, T.Wavefronts, T.FromL2, T.FromMemory,
                            T.L2Sectors, T.MemorySectors});
    Separator = ", ";
  }
  Events << '}';
  endEvent();
}

} // namespace gnnc::sim
