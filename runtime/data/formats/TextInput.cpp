#include "runtime/data/formats/TextInput.h"

#include "runtime/data/formats/Limits.h"
#include "runtime/support/Utf8.h"

#include <fmt/format.h>
#include <zlib.h>

#include <array>

using namespace std::string_view_literals;

namespace gnnc::data {

static constexpr unsigned ChunkBytes = 1U << 16U;

void TextInput::Closer::operator()(gzFile_s *File) const { gzclose(File); }

TextInput::TextInput(const std::filesystem::path &Path)
    : Name(Path), Source(Path), File(gzdopen(Source.takeDescriptor(), "rb")) {
  if (!File)
    throwSystemError("cannot read " + Name);
  gzbuffer(File.get(), ChunkBytes / 2);
  readRaw();
  detectEncoding();
}

bool TextInput::readRaw() {
  const size_t Kept = Raw.size();
  Raw.resize(Kept + ChunkBytes);
  const int Count = gzread(File.get(), Raw.data() + Kept, ChunkBytes);
  int Status = Z_OK;
  gzerror(File.get(), &Status);
  if (Status == Z_ERRNO)
    throwSystemError("cannot read " + Name);
  if (Count < 0 || Status != Z_OK)
    throw Error(Name + ": the gzip data is " +
                (Status == Z_BUF_ERROR ? "cut short" : "damaged"));
  Raw.resize(Kept + static_cast<size_t>(Count));
  Unpacked += static_cast<size_t>(Count);
  if (Unpacked > FreelyUnpackedBytes &&
      Unpacked / MaxPackingRatio > static_cast<uint64_t>(gzoffset(File.get())))
    throw LimitError(fmt::format(
        "{}: it unpacks to over {} and over {} times its size, which is the "
        "limit; if that is intended, unpack it with gunzip first",
        Name, formatBytes(FreelyUnpackedBytes), MaxPackingRatio));
  return Count > 0;
}

void TextInput::detectEncoding() {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 7>
      Foreign{{{"PK\x03\x04", "a zip archive or a spreadsheet workbook"},
               {"\xd0\xcf\x11\xe0", "a spreadsheet workbook"},
               {"PAR1\x15", "a Parquet file"},
               {"\x93NUMPY", "a NumPy array"},
               {"\x28\xb5\x2f\xfd", "packed with zstd"},
               {"\xff\xfe\0\0"sv, "in UTF-32"},
               {"\0\0\xfe\xff"sv, "in UTF-32"}}};
  for (const auto &[Magic, What] : Foreign)
    if (Raw.starts_with(Magic))
      throw Error(fmt::format("{}: this file is {}; save it as text in UTF-8",
                              Name, What));
  const auto Strip = [&](std::string_view Mark) {
    const bool Found = Raw.starts_with(Mark);
    Raw.erase(0, Found ? Mark.size() : 0);
    return Found;
  };
  // Without a mark, UTF-16 shows in the zero half of its first character.
  const auto ZeroAt = [&](size_t I) { return Raw.size() >= 2 && Raw[I] == 0; };
  if (Strip("\xef\xbb\xbf"))
    return;
  if (Strip("\xff\xfe"))
    Form = Encoding::Utf16Little;
  else if (Strip("\xfe\xff"))
    Form = Encoding::Utf16Big;
  else if (ZeroAt(0) != ZeroAt(1))
    Form = ZeroAt(1) ? Encoding::Utf16Little : Encoding::Utf16Big;
}

void TextInput::decodeUtf16(std::string &Text) {
  const size_t High = Form == Encoding::Utf16Little ? 1 : 0;
  const auto UnitAt = [&](size_t I) -> char32_t {
    return (static_cast<unsigned char>(Raw[I + High]) * 256U) +
           static_cast<unsigned char>(Raw[I + 1 - High]);
  };
  size_t I = 0;
  for (; I + 2 <= Raw.size(); I += 2) {
    char32_t Character = UnitAt(I);
    if (Character >= 0xd800 && Character < 0xe000) {
      if (I + 4 > Raw.size())
        break;
      I += 2;
      if (Character >= 0xdc00 || (UnitAt(I) & 0xfc00U) != 0xdc00)
        throw Error(Name + ": the UTF-16 text has half of a surrogate pair");
      Character =
          0x10000 + ((Character & 0x3ffU) << 10U) + (UnitAt(I) & 0x3ffU);
    }
    appendUtf8(Text, Character);
  }
  Raw.erase(0, I);
}

bool TextInput::read(std::string &Text) {
  const size_t Before = Text.size();
  do {
    if (Form == Encoding::Bytes) {
      Text += Raw;
      Raw.clear();
    } else {
      decodeUtf16(Text);
    }
  } while (Text.size() == Before && readRaw());
  if (Text.size() == Before && !Raw.empty())
    throw Error(Name + ": the UTF-16 text ends in the middle of a character");
  return Text.size() > Before;
}

std::string fromWindows1252(std::string_view Text) {
  // The bytes 0x80 to 0x9f. Every other byte is its own code point.
  constexpr std::u16string_view Special =
      u"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";
  static_assert(Special.size() == 32);
  std::string Result;
  for (const char C : Text) {
    const auto Byte = static_cast<unsigned char>(C);
    appendUtf8(Result,
               Byte >= 0x80 && Byte < 0xa0 ? Special[Byte - 0x80] : Byte);
  }
  return Result;
}

} // namespace gnnc::data
