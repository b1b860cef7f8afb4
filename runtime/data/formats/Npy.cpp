#include "runtime/data/formats/Npy.h"

#include "runtime/data/formats/Limits.h"
#include "runtime/support/Half.h"
#include "runtime/support/MappedFile.h"
#include "runtime/support/Utf8.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace gnnc::data {
namespace {

template <typename T> T loadAs(const char *Bytes) {
  T Value;
  std::memcpy(&Value, Bytes, sizeof(T));
  return Value;
}

class NpyRows final : public RowSource {
public:
  NpyRows(NpyBytes Array, const std::string &Heading)
      : File(std::move(Array)), Header(parseNpyHeader(File.Bytes, File.Name)) {
    Origin = File.Name;
    if (Header.Scalar && !File.MayBeScalar)
      throw Error(Origin + ": it holds a single value, not one for each row");
    Headings = {Heading};
    Cells.resize(1);
    Data = File.Bytes.substr(Header.DataOffset);
  }

  void viewWhole();
  void viewRow(int64_t Index);
  bool next() override;
  std::string place(size_t) const override {
    return fmt::format("{}: row {}", Origin, Row - 1);
  }

private:
  const char *rowBytes();
  Cell decodeFloats(const char *Bytes);
  Cell decodeIntegers(const char *Bytes);
  Cell decodeText(const char *Bytes);
  Cell decodeInstant(const char *Bytes);
  template <typename From, typename To>
  Cell convert(const char *Bytes, std::vector<To> &Values) const {
    Values.resize(Header.Width);
    for (size_t I = 0; I < Values.size(); ++I)
      Values[I] = static_cast<To>(loadAs<From>(Bytes + (I * sizeof(From))));
    return Cell::of(Values.data(), Values.size());
  }

  NpyBytes File;
  NpyHeader Header;
  std::string_view Data;
  size_t RowStride = 0;
  /// Where each element of the first row is, unless they are side by side.
  std::vector<size_t> Scattered;
  int64_t Row = 0;
  size_t BytesSinceEviction = 0;

  std::string Gathered, Text;
  std::vector<float> Floats;
  std::vector<double> Doubles;
  std::vector<int64_t> Integers;
};

void NpyRows::viewWhole() {
  if (Header.Width > static_cast<size_t>(MaxWidth))
    throw LimitError(fmt::format("{}: a row has {} elements; the limit is {}",
                                 Origin, Header.Width, MaxWidth));
  if (Header.Width == 0)
    throw Error(Origin + ": its rows have no elements");
  if (Header.Width > 1 &&
      std::string_view("SUM").find(Header.Kind) != std::string_view::npos)
    throw Error(Origin + ": an array of text or times needs one for each row");
  RowCount = Header.Shape[0];
  RowStride = Header.ItemBytes * (Header.FortranOrder ? 1 : Header.Width);
  if (!Header.FortranOrder || Header.Width == 1)
    return;
  Scattered = {0};
  size_t Stride = Header.ItemBytes;
  for (size_t Axis = 1; Axis < Header.Shape.size(); ++Axis) {
    Stride *= static_cast<size_t>(Header.Shape[Axis - 1]);
    if (Header.Shape[Axis] == 1)
      continue;
    std::vector<size_t> Refined;
    for (const size_t Outer : Scattered)
      for (int64_t I = 0; I < Header.Shape[Axis]; ++I)
        Refined.push_back(Outer + (static_cast<size_t>(I) * Stride));
    Scattered = std::move(Refined);
  }
}

void NpyRows::viewRow(int64_t Index) {
  if (Header.Shape.size() != 2 || Header.Shape[0] != 2)
    throw Error(Origin + ": an array of edges must have the shape (2, edges)");
  RowCount = Header.Shape[1];
  const size_t Start =
      Index * Header.ItemBytes * (Header.FortranOrder ? 1 : Header.Width);
  Data.remove_prefix(std::min(Start, Data.size()));
  RowStride = Header.ItemBytes * (Header.FortranOrder ? 2 : 1);
  Header.Width = 1;
}

/// The current row's elements, side by side and little-endian.
const char *NpyRows::rowBytes() {
  const char *First = Data.data() + (static_cast<size_t>(Row) * RowStride);
  if (Scattered.empty() && !Header.BigEndian)
    return First;
  Gathered.clear();
  if (Scattered.empty())
    Gathered.assign(First, Header.Width * Header.ItemBytes);
  for (const size_t Offset : Scattered)
    Gathered.append(First + Offset, Header.ItemBytes);
  const size_t Unit = Header.Kind == 'U' ? 4 : Header.ItemBytes;
  if (Header.BigEndian && Header.Kind != 'S')
    for (size_t I = 0; I < Gathered.size(); I += Unit)
      std::reverse(Gathered.data() + I, Gathered.data() + I + Unit);
  return Gathered.data();
}

Cell NpyRows::decodeFloats(const char *Bytes) {
  if (Header.ItemBytes == sizeof(double))
    return convert<double>(Bytes, Doubles);
  if (Header.ItemBytes == sizeof(float))
    return convert<float>(Bytes, Floats);
  Floats.resize(Header.Width);
  for (size_t I = 0; I < Floats.size(); ++I)
    Floats[I] = fromF16(loadAs<uint16_t>(Bytes + (2 * I)));
  return Cell::of(Floats.data(), Floats.size());
}

Cell NpyRows::decodeIntegers(const char *Bytes) {
  const bool Signed = Header.Kind == 'i';
  switch (Header.ItemBytes) {
  case 1:
    return Signed ? convert<int8_t>(Bytes, Integers)
                  : convert<uint8_t>(Bytes, Integers);
  case 2:
    return Signed ? convert<int16_t>(Bytes, Integers)
                  : convert<uint16_t>(Bytes, Integers);
  case 4:
    return Signed ? convert<int32_t>(Bytes, Integers)
                  : convert<uint32_t>(Bytes, Integers);
  default:
    break;
  }
  if (!Signed && Header.Width > 1)
    return convert<uint64_t>(Bytes, Doubles);
  if (Signed || loadAs<int64_t>(Bytes) >= 0)
    return convert<int64_t>(Bytes, Integers);
  Text = std::to_string(loadAs<uint64_t>(Bytes));
  return Cell::of(Text);
}

Cell NpyRows::decodeText(const char *Bytes) {
  Text.assign(Bytes, Header.Kind == 'S' ? Header.ItemBytes : 0);
  bool Valid = true;
  for (size_t I = 0; Header.Kind == 'U' && I < Header.ItemBytes; I += 4)
    Valid &= appendUtf8(Text, loadAs<char32_t>(Bytes + I));
  Text.erase(Text.find_last_not_of('\0') + 1);
  if (!Valid || !isUtf8(Text))
    throw Error(fmt::format("{}: row {}: {} is not valid Unicode text", Origin,
                            Row, quote(Text)));
  return Cell::of(Text);
}

Cell NpyRows::decodeInstant(const char *Bytes) {
  const auto Ticks = loadAs<int64_t>(Bytes);
  Integers.resize(1);
  if (Ticks == INT64_MIN) // NaT
    return {};
  if (__builtin_mul_overflow(Ticks / Header.Divisor, Header.Multiplier,
                             Integers.data()))
    throw Error(
        fmt::format("{}: row {}: the time is too far off", Origin, Row));
  return Cell::instant(Integers.data());
}

bool NpyRows::next() {
  if (Row == RowCount)
    return false;
  // Pages that have been read would otherwise count as resident to the end.
  constexpr size_t EvictionBytes = size_t{1} << 21U;
  // In Fortran order each column has its own pages, which last many rows.
  constexpr size_t MostColumns = 32;
  BytesSinceEviction +=
      Header.ItemBytes *
      (Scattered.empty() ? Header.Width : std::min(Header.Width, MostColumns));
  if (BytesSinceEviction > EvictionBytes && File.Mapped != nullptr) {
    File.Mapped->evict(File.Bytes);
    BytesSinceEviction = 0;
  }
  const char *Bytes = rowBytes();
  if (Header.Kind == 'f')
    Cells[0] = decodeFloats(Bytes);
  else if (Header.Kind == 'S' || Header.Kind == 'U')
    Cells[0] = decodeText(Bytes);
  else if (Header.Kind == 'M')
    Cells[0] = decodeInstant(Bytes);
  else
    Cells[0] = decodeIntegers(Bytes);
  ++Row;
  return true;
}

} // namespace

NpyBytes mapNpy(const std::filesystem::path &Path) {
  const auto File = std::make_shared<MappedFile>(Path);
  return {Path, File->bytes(), File, File.get()};
}

Rows openNpy(NpyBytes Array, const std::string &Heading) {
  auto Column = std::make_unique<NpyRows>(std::move(Array), Heading);
  Column->viewWhole();
  return Column;
}

Rows openNpyEnd(NpyBytes Array, const std::string &Heading, int64_t Row) {
  auto Column = std::make_unique<NpyRows>(std::move(Array), Heading);
  Column->viewRow(Row);
  return Column;
}

} // namespace gnnc::data
