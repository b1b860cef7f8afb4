// The file is TensorFlow's record format, and each record is an `Event` of
// tensorboard/compat/proto/event.proto.

#include "runtime/train/EventFile.h"

#include "runtime/support/Error.h"
#include "runtime/support/InputFile.h"

#include <nlohmann/json.hpp>

#include <bit>
#include <chrono>
#include <cstring>

namespace gnnc {
namespace {

static_assert(std::endian::native == std::endian::little);

/// A field's number times 8, plus its wire type.
enum class ProtoTag : char {
  EventWallTime = (1 * 8) + 1,
  EventStep = 2 * 8,
  EventFileVersion = (3 * 8) + 2,
  EventSummary = (5 * 8) + 2,
  SummaryValue = (1 * 8) + 2,
  ValueTag = (1 * 8) + 2,
  ValueSimple = (2 * 8) + 5
};

/// In a record, the wall time follows the length, its checksum and a tag.
constexpr size_t WallTimeOffset = sizeof(uint64_t) + sizeof(uint32_t) + 1;

template <typename T> std::string fixedBytes(T Value) {
  const auto Bytes = std::bit_cast<std::array<char, sizeof(T)>>(Value);
  return {Bytes.begin(), Bytes.end()};
}

std::string varintBytes(uint64_t Value) {
  std::string Bytes;
  for (; Value >= 0x80; Value >>= 7)
    Bytes += static_cast<char>(Value | 0x80);
  return Bytes + static_cast<char>(Value);
}

std::string protoField(ProtoTag Tag, const std::string &Bytes) {
  return static_cast<char>(Tag) + Bytes;
}

std::string sizedField(ProtoTag Tag, const std::string &Bytes) {
  return protoField(Tag, varintBytes(Bytes.size()) + Bytes);
}

/// CRC-32C, which is not zlib's CRC, with TensorFlow's mask.
std::string maskedCrc(std::string_view Bytes) {
  constexpr uint32_t Polynomial = 0x82F63B78, Mask = 0xA282EAD8;
  uint32_t Crc = UINT32_MAX;
  for (const char Byte : Bytes) {
    Crc ^= static_cast<uint8_t>(Byte);
    for (int Bit = 0; Bit < 8; ++Bit)
      Crc = (Crc >> 1) ^ ((Crc & 1) * Polynomial);
  }
  return fixedBytes(std::rotr(~Crc, 15) + Mask);
}

/// `Fields` are those after the wall time.
std::string eventRecord(double WallTime, const std::string &Fields) {
  const std::string Event =
      protoField(ProtoTag::EventWallTime, fixedBytes(WallTime)) + Fields;
  const std::string Length = fixedBytes<uint64_t>(Event.size());
  return Length + maskedCrc(Length) + Event + maskedCrc(Event);
}

/// Empty for a key that gets no chart.
std::string chartOf(std::string Key) {
  if (Key.starts_with("val_") || Key.starts_with("test_"))
    return Key.replace(Key.find('_'), 1, "/");
  return Key == "loss" || Key == "lr" || Key == "loss_scale" ? "train/" + Key
                                                             : "";
}

std::string epochFields(std::string_view Line) {
  const auto Logged = nlohmann::ordered_json::parse(Line);
  std::string Summary;
  for (const auto &Each : Logged.items())
    if (const std::string Chart = chartOf(Each.key());
        !Chart.empty() && Each.value().is_number())
      Summary +=
          sizedField(ProtoTag::SummaryValue,
                     sizedField(ProtoTag::ValueTag, Chart) +
                         protoField(ProtoTag::ValueSimple,
                                    fixedBytes(Each.value().get<float>())));
  return protoField(ProtoTag::EventStep,
                    varintBytes(Logged.at("epoch").get<uint64_t>())) +
         sizedField(ProtoTag::EventSummary, Summary);
}

double wallTimeNow() {
  return std::chrono::duration<double>(
             std::chrono::system_clock::now().time_since_epoch())
      .count();
}

/// The size of the record that `Old` begins with if it has `Fields`, else 0.
size_t sizeIfRecorded(std::string_view Old, const std::string &Fields) {
  double WallTime = 0;
  if (Old.size() < WallTimeOffset + sizeof(WallTime))
    return 0;
  std::memcpy(&WallTime, &Old[WallTimeOffset], sizeof(WallTime));
  const std::string Record = eventRecord(WallTime, Fields);
  return Old.starts_with(Record) ? Record.size() : 0;
}

} // namespace

EventFile::EventFile(std::filesystem::path Where, std::string_view Log)
    : Path(std::move(Where)), File(Path, std::ios::app | std::ios::binary) {
  if (!File)
    throwSystemError("cannot write " + Path.string());
  std::vector Wanted{sizedField(ProtoTag::EventFileVersion, "brain.Event:2")};
  for (size_t End = 0; (End = Log.find('\n')) != Log.npos;
       Log.remove_prefix(End + 1))
    Wanted.push_back(epochFields(Log.substr(0, End)));

  const std::string Old = readWholeFile(Path);
  size_t Kept = 0;
  auto Next = Wanted.begin();
  for (; Next != Wanted.end(); ++Next) {
    const size_t Size =
        sizeIfRecorded(std::string_view(Old).substr(Kept), *Next);
    if (Size == 0)
      break;
    Kept += Size;
  }
  std::filesystem::resize_file(Path, Kept);
  for (; Next != Wanted.end(); ++Next)
    write(eventRecord(wallTimeNow(), *Next));
}

void EventFile::add(std::string_view Line) {
  write(eventRecord(wallTimeNow(), epochFields(Line)));
}

void EventFile::write(const std::string &Record) {
  if (!(File << Record << std::flush))
    throwSystemError("cannot write " + Path.string());
}

} // namespace gnnc
