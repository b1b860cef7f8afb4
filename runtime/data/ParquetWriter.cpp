// A trainer depends on the C and C++ libraries alone, so it cannot use Arrow.
// This writes the simplest Parquet: flat columns with no nulls, each as one
// uncompressed page of plain values in each row group. The numbers of fields
// and of enumerators are those of the format's parquet.thrift.

#include "runtime/data/Writers.h"
#include "runtime/support/Utf8.h"

#include <fmt/format.h>

#include <vector>

namespace gnnc::data {
namespace {

/// A struct in Thrift's compact protocol. Fields come in rising order, at most
/// 15 apart.
class Thrift {
public:
  Thrift &i32(int Field, int64_t Value) {
    return start(Field, I32).number(Value);
  }
  Thrift &i64(int Field, int64_t Value) {
    return start(Field, I64).number(Value);
  }
  Thrift &text(int Field, std::string_view Value) {
    return start(Field, Binary).sized(Value);
  }
  Thrift &child(int Field, const Thrift &Value) {
    return start(Field, Struct).add(Value.finish());
  }
  Thrift &listOfOne(int Field, int32_t Value) {
    return startList(Field, I32, 1).number(Value);
  }
  Thrift &listOfOne(int Field, std::string_view Value) {
    return startList(Field, Binary, 1).sized(Value);
  }
  Thrift &list(int Field, std::span<const Thrift> Values) {
    startList(Field, Struct, Values.size());
    for (const Thrift &Value : Values)
      add(Value.finish());
    return *this;
  }

  std::string finish() const { return Bytes + '\0'; }

private:
  enum Type : uint8_t { I32 = 5, I64 = 6, Binary = 8, List = 9, Struct = 12 };

  Thrift &add(const auto &More) {
    Bytes += More;
    return *this;
  }
  Thrift &varint(uint64_t Value) {
    for (; Value >= 0x80; Value >>= 7U)
      add(static_cast<char>(Value | 0x80U));
    return add(static_cast<char>(Value));
  }
  /// In zigzag form. No number here is negative.
  Thrift &number(int64_t Value) { return varint(2 * Value); }
  Thrift &sized(std::string_view Text) { return varint(Text.size()).add(Text); }
  Thrift &start(int Field, Type Kind) {
    const int Step = Field - std::exchange(LastField, Field);
    return add(static_cast<char>((Step * 16) + Kind));
  }
  Thrift &startList(int Field, Type Element, size_t Count) {
    constexpr size_t Long = 15;
    start(Field, List)
        .add(static_cast<char>((std::min(Count, Long) * 16) + Element));
    return Count >= Long ? varint(Count) : *this;
  }

  std::string Bytes;
  int LastField = 0;
};

constexpr std::string_view ParquetMagic = "PAR1";
constexpr size_t RowGroupBytes = size_t{32} << 20U;
constexpr int32_t PlainEncoding = 0, RleEncoding = 3, DataPage = 0,
                  Uncompressed = 0, Required = 0, Utf8Text = 0;

int32_t physicalType(ColumnType Type) {
  constexpr int32_t Int64 = 2, Float = 4, ByteArray = 6;
  if (Type == ColumnType::Text)
    return ByteArray;
  return Type == ColumnType::Float ? Float : Int64;
}

template <typename T> std::string_view bytesOfValue(const T &Value) {
  return {reinterpret_cast<const char *>(&Value), sizeof(T)};
}

class ParquetWriter final : public TableWriter {
public:
  ParquetWriter(const std::filesystem::path &Path,
                std::span<const OutputColumn> Described)
      : File(Path) {
    for (const OutputColumn &Each : Described)
      Columns.push_back({Each, "", true});
    File.write(ParquetMagic);
  }

  void text(std::string_view Text) override {
    Columns[Position].IsUtf8 &= isUtf8(Text);
    add(bytesOfValue(static_cast<uint32_t>(Text.size())));
    add(Text);
    ++Position;
  }
  void number(float Value) override {
    if (isText())
      return text(fmt::format("{}", Value));
    add(bytesOfValue(Value));
    ++Position;
  }
  void integer(int64_t Value) override {
    if (isText())
      return text(std::to_string(Value));
    add(bytesOfValue(Value));
    ++Position;
  }
  void endRow() override {
    Position = 0;
    ++WaitingRows;
    if (WaitingBytes >= RowGroupBytes)
      writeRowGroup();
  }
  void commit() override;

private:
  struct Column : OutputColumn {
    std::string Values;
    /// Readers refuse a column that is wrongly marked so.
    bool IsUtf8;
  };

  bool isText() const { return Columns[Position].Type == ColumnType::Text; }
  void add(std::string_view Bytes) {
    Columns[Position].Values += Bytes;
    WaitingBytes += Bytes.size();
  }
  int64_t offset() const { return static_cast<int64_t>(File.size()); }
  void writeRowGroup();

  AtomicFile File;
  std::vector<Column> Columns;
  std::vector<Thrift> RowGroups;
  size_t Position = 0, WaitingBytes = 0;
  int64_t WaitingRows = 0, WrittenRows = 0;
};

void ParquetWriter::writeRowGroup() {
  const int64_t GroupStart = offset();
  std::vector<Thrift> Chunks;
  for (Column &Each : Columns) {
    const int64_t Start = offset(), Size = std::ssize(Each.Values);
    Thrift DataPageHeader, PageHeader, ColumnMetaData;
    DataPageHeader.i32(1, WaitingRows).i32(2, PlainEncoding);
    DataPageHeader.i32(3, RleEncoding).i32(4, RleEncoding);
    PageHeader.i32(1, DataPage).i32(2, Size).i32(3, Size);
    File.write(PageHeader.child(5, DataPageHeader).finish());
    File.write(Each.Values);
    Each.Values.clear();
    ColumnMetaData.i32(1, physicalType(Each.Type)).listOfOne(2, PlainEncoding);
    ColumnMetaData.listOfOne(3, Each.Name).i32(4, Uncompressed);
    ColumnMetaData.i64(5, WaitingRows).i64(6, offset() - Start);
    ColumnMetaData.i64(7, offset() - Start).i64(9, Start);
    Chunks.emplace_back().i64(2, 0).child(3, ColumnMetaData);
  }
  Thrift &Group = RowGroups.emplace_back();
  Group.list(1, Chunks).i64(2, offset() - GroupStart).i64(3, WaitingRows);
  WrittenRows += WaitingRows;
  WaitingRows = 0;
  WaitingBytes = 0;
}

void ParquetWriter::commit() {
  if (WaitingRows > 0)
    writeRowGroup();
  std::vector<Thrift> Schema(1);
  Schema[0].text(4, "schema").i32(5, std::ssize(Columns));
  for (const Column &Each : Columns) {
    Thrift &Element = Schema.emplace_back();
    Element.i32(1, physicalType(Each.Type)).i32(3, Required).text(4, Each.Name);
    if (Each.Type == ColumnType::Text && Each.IsUtf8)
      Element.i32(6, Utf8Text);
  }
  Thrift FileMetaData;
  FileMetaData.i32(1, /*Value=*/1).list(2, Schema).i64(3, WrittenRows);
  const std::string Footer = FileMetaData.list(4, RowGroups).finish();
  File.write(Footer);
  File.write(bytesOfValue(static_cast<uint32_t>(Footer.size())));
  File.write(ParquetMagic);
  File.commit();
}

} // namespace

std::unique_ptr<TableWriter>
createParquet(const std::filesystem::path &Path,
              std::span<const OutputColumn> Columns) {
  return std::make_unique<ParquetWriter>(Path, Columns);
}

} // namespace gnnc::data
