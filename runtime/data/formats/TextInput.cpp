#include "runtime/data/formats/TextInput.h"

#include "runtime/data/formats/FileKinds.h"
#include "runtime/data/formats/Limits.h"
#include "runtime/support/Utf8.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include <iconv.h>

using namespace std::string_view_literals;

namespace gnnc::data {

static constexpr unsigned ChunkBytes = 1U << 16U;

/// Empty for UTF-8.
static std::string &givenEncoding() {
  static std::string Name;
  return Name;
}

/// Null if the encoding is unknown.
static iconv_t openConverter(const std::string &Encoding) {
  iconv_t Opened = iconv_open("UTF-8", Encoding.c_str());
  return reinterpret_cast<intptr_t>(Opened) == -1 ? nullptr : Opened;
}

void setTextEncoding(const std::optional<std::string> &Flag,
                     const std::string &OfModel) {
  if (!Flag && OfModel.empty())
    return;
  const std::string Name = Flag.value_or(OfModel);
  iconv_t Opened = Name.empty() ? nullptr : openConverter(Name);
  const std::string Unknown =
      quote(Name) + " is not known; `iconv -l` lists the names";
  if (Opened == nullptr && !Flag)
    throw Error("the `encoding` of the model's `data` block: " + Unknown);
  if (Opened == nullptr)
    throw UsageError("--encoding: " + Unknown);
  iconv_close(Opened);
  givenEncoding() = Name;
}

TextInput::TextInput(const std::filesystem::path &Path, bool MayBePipe)
    : Name(Path), File(nullptr, gzclose), Converter(nullptr, iconv_close) {
  if (std::error_code Ignored; MayBePipe && is_other(status(Path, Ignored)))
    File.reset(gzopen(Path.c_str(), "rbe"));
  else
    File.reset(gzdopen(Source.emplace(Path).takeDescriptor(), "rb"));
  if (!File)
    throwSystemError("cannot read " + Name);
  gzbuffer(File.get(), ChunkBytes / 2);
  readRaw();
  chooseEncoding();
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

void TextInput::refuseOtherFormats() const {
  if (const std::string Why = explainSignature(Raw); !Why.empty())
    throw Error(Name + ": " + Why);
}

void TextInput::chooseEncoding() {
  using Sign = std::pair<std::string_view, std::string_view>;
  static constexpr std::array<Sign, 5> Marks{{{"\xef\xbb\xbf", "UTF-8"},
                                              {"\xff\xfe\0\0"sv, "UTF-32LE"},
                                              {"\0\0\xfe\xff"sv, "UTF-32BE"},
                                              {"\xff\xfe", "UTF-16LE"},
                                              {"\xfe\xff", "UTF-16BE"}}};
  const auto *Mark = std::ranges::find_if(
      Marks, [&](const Sign &Each) { return Raw.starts_with(Each.first); });
  Marked = Mark != Marks.end();
  if (Marked) {
    Raw.erase(0, Mark->first.size());
    Encoding = Mark->second;
  } else if (!givenEncoding().empty()) {
    Encoding = givenEncoding();
  } else if (Raw.find('\0') < 2) {
    // UTF-16 of ASCII is also UTF-8, with a zero for every other character.
    refuse(1);
  }
  if (Encoding == "UTF-8")
    return;
  Converter.reset(openConverter(Encoding));
  if (!Converter)
    throwSystemError(Name + ": cannot decode " + Encoding);
}

void TextInput::refuse(int64_t Line) const {
  throw EncodingError(fmt::format(
      "{}:{}: the text is not {}{}", Name, Line, Encoding,
      Marked ? ", which the file's byte-order mark says; --encoding applies "
               "only to files with no mark"
             : "; name its encoding with --encoding, such as cp1252, cp1251, "
               "gbk or utf-16le"));
}

/// Keeps a character that is cut off for the next call, unless it is the last.
void TextInput::convert(std::string &Text, bool Last) {
  const size_t Before = Text.size();
  char *In = Raw.data();
  size_t InLeft = Raw.size();
  int Failure = E2BIG;
  while (Failure == E2BIG) {
    size_t OutLeft = ChunkBytes;
    Text.resize(Text.size() + OutLeft);
    char *Out = Text.data() + Text.size() - OutLeft;
    const size_t Result =
        iconv(Converter.get(), Last ? nullptr : &In, &InLeft, &Out, &OutLeft);
    Failure = Result == SIZE_MAX ? errno : 0;
    Text.resize(Text.size() - OutLeft);
  }
  Raw.erase(0, static_cast<size_t>(In - Raw.data()));
  const std::string_view Added = std::string_view(Text).substr(Before);
  LineFeeds += std::ranges::count(Added, '\n');
  Returns += std::ranges::count(Added, '\r');
  if (Failure == EILSEQ || (Last && !Raw.empty()))
    refuse(1 + std::max(LineFeeds, Returns));
}

bool TextInput::read(std::string &Text) {
  const size_t Before = Text.size();
  do {
    if (Converter) {
      convert(Text, /*Last=*/false);
    } else {
      Text += Raw;
      Raw.clear();
    }
  } while (Text.size() == Before && readRaw());
  if (Converter && Text.size() == Before)
    convert(Text, /*Last=*/true);
  return Text.size() > Before;
}

bool LineReader::next() {
  const auto FindEnd = [&](size_t From) {
    const auto IsEnd = [](char C) { return C == '\n' || C == '\r'; };
    const std::string_view Rest = std::string_view(Buffer).substr(From);
    return From + static_cast<size_t>(std::ranges::find_if(Rest, IsEnd) -
                                      Rest.begin());
  };
  size_t End = FindEnd(Position);
  // The second half of a CRLF may be still to come.
  for (bool More = true; More && End + 1 >= Buffer.size();) {
    End -= Position;
    Buffer.erase(0, std::exchange(Position, 0));
    if (End > MaxLineBytes)
      throw LimitError(
          fmt::format("{}:{}: the line is longer than {}, which is the limit",
                      Name, Number + 1, formatBytes(MaxLineBytes)));
    More = Input.read(Buffer);
    End = FindEnd(End);
  }
  if (Buffer.empty())
    return false;
  Line = std::string_view(Buffer).substr(Position, End - Position);
  Position = std::min(End + (Buffer.compare(End, 2, "\r\n") == 0 ? 2 : 1),
                      Buffer.size());
  ++Number;
  if (!isUtf8(Line))
    Input.refuse(Number);
  return true;
}

std::string LineReader::place() const {
  return fmt::format("{}:{}", Name, Number);
}

std::vector<std::string> readLines(const std::filesystem::path &Path) {
  std::vector<std::string> Lines;
  for (LineReader Input(Path, /*MayBePipe=*/true); Input.next();)
    Lines.emplace_back(Input.text());
  return Lines;
}

} // namespace gnnc::data
