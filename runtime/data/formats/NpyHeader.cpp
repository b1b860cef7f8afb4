#include "runtime/data/formats/Limits.h"
#include "runtime/data/formats/Npy.h"
#include "runtime/data/formats/Values.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

namespace gnnc::data {
namespace {

/// Reads the Python dictionary that describes the array.
class HeaderParser {
public:
  HeaderParser(std::string_view Text, const std::string &Name)
      : Text(Text), Name(Name) {}

  NpyHeader parse() {
    parseType(valueOf("descr"));
    const std::string_view Order = valueOf("fortran_order");
    Header.FortranOrder = Order.starts_with("True");
    if (!Header.FortranOrder && !Order.starts_with("False"))
      fail("its header's fortran_order is neither True nor False");
    parseShape(valueOf("shape"));
    return Header;
  }

private:
  [[noreturn]] void fail(const std::string &Cause) const {
    throw Error(Name + ": " + Cause);
  }

  /// The text that follows `Key` and its colon.
  std::string_view valueOf(std::string_view Key) const {
    const size_t Colon = Text.find(':', Text.find(Key));
    if (Colon == std::string_view::npos)
      fail(fmt::format("its header has no {}", Key));
    return trimmed(Text.substr(Colon + 1));
  }

  void parseType(std::string_view Value) {
    if (Value.starts_with('['))
      fail("it is a structured array; save each column as a file of its own");
    const size_t Close = Value.empty() ? 0 : Value.find(Value.front(), 1);
    if (Close == std::string_view::npos || Close < 3)
      fail("its header's descr is not a type");
    const std::string_view Type = Value.substr(1, Close - 1);
    Header.BigEndian = Type[0] == '>';
    Header.Kind = Type[1];
    if (Header.Kind == 'O')
      fail("it is an array of Python objects, which only pickle can read; "
           "save it as numbers, or as text with .astype(str)");
    const size_t Bracket = std::min(Type.find('['), Type.size());
    const int32_t Size =
        Bracket < 2 ? -1 : parseRowNumber(Type.substr(2, Bracket - 2));
    if (!isSupported(Size, Type.substr(Bracket)))
      fail(fmt::format("its elements are of type {}; only integers, floats, "
                       "booleans, text and datetime64 can be read",
                       quote(Type)));
    Header.ItemBytes = static_cast<size_t>(Size) * (Header.Kind == 'U' ? 4 : 1);
  }

  bool isSupported(int32_t Size, std::string_view Unit) {
    const bool Wide = Size == 2 || Size == 4 || Size == 8;
    switch (Header.Kind) {
    case 'b':
      return Size == 1;
    case 'i':
    case 'u':
      return Size == 1 || Wide;
    case 'f':
      return Wide;
    case 'S':
    case 'U':
      return Size > 0 && static_cast<size_t>(Size) <= MaxLineBytes;
    case 'M':
      return Size == 8 && parseTimeUnit(Unit);
    default:
      return false;
    }
  }

  bool parseTimeUnit(std::string_view Unit) {
    static constexpr std::array<std::pair<std::string_view, int64_t>, 7> Units{
        {{"[D]", 86'400'000'000},
         {"[h]", 3'600'000'000},
         {"[m]", 60'000'000},
         {"[s]", 1'000'000},
         {"[ms]", 1'000},
         {"[us]", 1},
         {"[ns]", 1}}};
    Header.Divisor = Unit == "[ns]" ? 1000 : 1;
    for (const auto &[Spelling, Microseconds] : Units) {
      Header.Multiplier = Microseconds;
      if (Unit == Spelling)
        return true;
    }
    return false;
  }

  void parseShape(std::string_view Value) {
    const size_t Close = Value.find(')');
    if (!Value.starts_with('(') || Close == std::string_view::npos)
      fail("its header's shape is not a tuple");
    for (Value = Value.substr(1, Close - 1); !trimmed(Value).empty();) {
      const size_t Comma = std::min(Value.find(','), Value.size());
      std::string_view Item = trimmed(Value.substr(0, Comma));
      Item.remove_suffix(Item.ends_with('L') ? 1 : 0);
      Header.Shape.push_back(parseRowNumber(Item));
      if (Header.Shape.back() < 0)
        fail(fmt::format("its shape has {}, which is not a size up to the "
                         "limit of {}",
                         quote(Item), MaxRows));
      Value.remove_prefix(std::min(Comma + 1, Value.size()));
    }
    Header.Scalar = Header.Shape.empty();
    if (Header.Scalar)
      Header.Shape = {1};
  }

  std::string_view Text;
  const std::string &Name;
  NpyHeader Header;
};

} // namespace

NpyHeader parseNpyHeader(std::string_view File, const std::string &Name) {
  constexpr std::string_view Magic = "\x93NUMPY";
  constexpr size_t LengthOffset = 8;
  if (!File.starts_with(Magic) || File.size() < LengthOffset + 4)
    throw Error(Name + ": it is not a .npy file, or it is cut short");
  const int Version = static_cast<unsigned char>(File[Magic.size()]);
  if (Version < 1 || Version > 3)
    throw Error(fmt::format("{}: .npy version {} is unknown", Name, Version));
  const size_t Start = LengthOffset + (Version == 1 ? 2 : 4);
  size_t Length = 0;
  for (size_t I = Start; I-- > LengthOffset;)
    Length = (Length * 256) + static_cast<unsigned char>(File[I]);
  if (Length > File.size() - Start)
    throw Error(Name + ": its header is cut short");

  NpyHeader Header = HeaderParser(File.substr(Start, Length), Name).parse();
  Header.DataOffset = Start + Length;
  size_t Bytes = Header.ItemBytes;
  bool Overflow = false;
  for (size_t Axis = 0; Axis < Header.Shape.size(); ++Axis) {
    const auto Size = static_cast<size_t>(Header.Shape[Axis]);
    Overflow |= __builtin_mul_overflow(Bytes, Size, &Bytes);
    Overflow |= __builtin_mul_overflow(Header.Width, Axis == 0 ? 1 : Size,
                                       &Header.Width);
  }
  if (Overflow || Bytes != File.size() - Header.DataOffset)
    throw Error(fmt::format(
        "{}: its header gives the shape ({}), but {} bytes of data follow; the "
        "file is cut short or damaged",
        Name, fmt::join(Header.Shape, ", "), File.size() - Header.DataOffset));
  return Header;
}

} // namespace gnnc::data
