// Parquet files and folders of parts, through Apache Arrow.

#include "importer/layouts/Adapters.h"
#include "importer/layouts/Layout.h"
#include "runtime/support/Error.h"
#include "runtime/support/InputFile.h"

#ifdef GNNC_WITH_ARROW

#include "runtime/data/formats/Limits.h"
#include "runtime/data/tables/Folder.h"
#include "runtime/support/Half.h"

#include <arrow/array.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>

#include <cmath>
#include <numeric>

namespace gnnc::importer {
namespace {

using arrow::Type;

bool isList(Type::type Id) {
  return Id == Type::LIST || Id == Type::LARGE_LIST ||
         Id == Type::FIXED_SIZE_LIST;
}

bool isNumeric(Type::type Id) {
  return arrow::is_numeric(Id) || Id == Type::BOOL;
}

bool holdsNumbers(const arrow::DataType &Kind) {
  return isList(Kind.id()) ? holdsNumbers(*Kind.field(0)->type())
                           : isNumeric(Kind.id());
}

bool holdsTexts(const arrow::DataType &Kind) {
  if (Kind.id() == Type::DICTIONARY)
    return holdsTexts(
        *static_cast<const arrow::DictionaryType &>(Kind).value_type());
  return isList(Kind.id())
             ? holdsTexts(*Kind.field(0)->type())
             : arrow::is_string(Kind.id()) || Kind.id() == Type::STRING_VIEW;
}

/// Whether it is how Spark ML saves a dense or sparse vector.
bool isSparkVector(const arrow::DataType &Kind) {
  const auto Has = [&](int I, std::string_view Name, Type::type Id,
                       bool Listed) {
    const arrow::DataType &Own = *Kind.field(I)->type();
    return Kind.field(I)->name() == Name &&
           (Listed ? Own.id() == Type::LIST && Own.field(0)->type()->id() == Id
                   : Own.id() == Id);
  };
  return Kind.id() == Type::STRUCT && Kind.num_fields() == 4 &&
         Has(0, "type", Type::INT8, false) &&
         Has(1, "size", Type::INT32, false) &&
         Has(2, "indices", Type::INT32, true) &&
         Has(3, "values", Type::DOUBLE, true);
}

bool isSupported(const arrow::DataType &Kind) {
  const Type::type Id = Kind.id();
  if (Id == Type::DICTIONARY)
    return isSupported(
        *static_cast<const arrow::DictionaryType &>(Kind).value_type());
  return holdsNumbers(Kind) || holdsTexts(Kind) || isSparkVector(Kind) ||
         arrow::is_decimal(Id) || Id == Type::TIMESTAMP || Id == Type::DATE32 ||
         Id == Type::NA;
}

template <typename T> T valueAt(const arrow::Array &Values, int64_t Row) {
  return Values.data()->GetValues<T>(1)[Row];
}

template <typename Derived> const Derived &as(const arrow::Array &Values) {
  return static_cast<const Derived &>(Values);
}

/// Makes the cells of one column. A cell may view the reader.
class ColumnReader {
public:
  Cell read(const arrow::Array &Values, int64_t Row) {
    if (Values.IsNull(Row))
      return {};
    switch (Values.type_id()) {
    case Type::STRING:
      return Cell::of(as<arrow::StringArray>(Values).GetView(Row));
    case Type::LARGE_STRING:
      return Cell::of(as<arrow::LargeStringArray>(Values).GetView(Row));
    case Type::STRING_VIEW:
      return Cell::of(as<arrow::StringViewArray>(Values).GetView(Row));
    case Type::DICTIONARY:
      return read(*as<arrow::DictionaryArray>(Values).dictionary(),
                  as<arrow::DictionaryArray>(Values).GetValueIndex(Row));
    case Type::TIMESTAMP:
    case Type::DATE32:
      return readInstant(Values, Row);
    case Type::STRUCT:
      return readVector(as<arrow::StructArray>(Values), Row);
    default:
      break;
    }
    if (!isList(Values.type_id()))
      return readNumber(Values, Row);
    List.clear();
    Text.clear();
    flatten(Values, Row);
    if (holdsTexts(*Values.type()))
      return Cell::of(std::string_view(Text).substr(Text.empty() ? 0 : 1));
    return Cell::of(List.data(), List.size());
  }

private:
  Cell integer(int64_t Value) { return Cell::of(&(Integer = Value)); }
  Cell text(std::string Value) { return Cell::of(Text = std::move(Value)); }

  Cell readNumber(const arrow::Array &Values, int64_t Row) {
    switch (Values.type_id()) {
    case Type::BOOL:
      return integer(as<arrow::BooleanArray>(Values).Value(Row) ? 1 : 0);
    case Type::INT8:
      return integer(valueAt<int8_t>(Values, Row));
    case Type::UINT8:
      return integer(valueAt<uint8_t>(Values, Row));
    case Type::INT16:
      return integer(valueAt<int16_t>(Values, Row));
    case Type::UINT16:
      return integer(valueAt<uint16_t>(Values, Row));
    case Type::INT32:
      return integer(valueAt<int32_t>(Values, Row));
    case Type::UINT32:
      return integer(valueAt<uint32_t>(Values, Row));
    case Type::INT64:
      return integer(valueAt<int64_t>(Values, Row));
    case Type::UINT64:
      return valueAt<int64_t>(Values, Row) >= 0
                 ? integer(valueAt<int64_t>(Values, Row))
                 : text(std::to_string(valueAt<uint64_t>(Values, Row)));
    case Type::HALF_FLOAT:
      return Cell::of(&(Half = fromF16(valueAt<uint16_t>(Values, Row))));
    case Type::FLOAT:
      return Cell::of(Values.data()->GetValues<float>(1) + Row);
    case Type::DOUBLE:
      return Cell::of(Values.data()->GetValues<double>(1) + Row);
    case Type::DECIMAL32:
      return text(as<arrow::Decimal32Array>(Values).FormatValue(Row));
    case Type::DECIMAL64:
      return text(as<arrow::Decimal64Array>(Values).FormatValue(Row));
    case Type::DECIMAL128:
      return text(as<arrow::Decimal128Array>(Values).FormatValue(Row));
    case Type::DECIMAL256:
      return text(as<arrow::Decimal256Array>(Values).FormatValue(Row));
    default:
      return {};
    }
  }

  Cell readInstant(const arrow::Array &Values, int64_t Row) {
    constexpr std::array<int64_t, 4> PerUnit{1'000'000, 1'000, 1, 1};
    int64_t Scale = 86'400 * PerUnit[0], Ticks = 0;
    if (Values.type_id() == Type::DATE32) {
      Ticks = valueAt<int32_t>(Values, Row);
    } else {
      const auto Unit =
          static_cast<const arrow::TimestampType &>(*Values.type()).unit();
      Ticks = valueAt<int64_t>(Values, Row) /
              (Unit == arrow::TimeUnit::NANO ? 1000 : 1);
      Scale = PerUnit.at(Unit);
    }
    if (__builtin_mul_overflow(Ticks, Scale, &Integer))
      return text("a time that is too far off");
    return Cell::instant(&Integer);
  }

  Cell readVector(const arrow::StructArray &Vectors, int64_t Row) {
    List.clear();
    flatten(*Vectors.field(3), Row);
    if (valueAt<int8_t>(*Vectors.field(0), Row) == 1)
      return Cell::of(List.data(), List.size());
    const auto &Indices = as<arrow::ListArray>(*Vectors.field(2));
    const std::span Columns(Indices.values()->data()->GetValues<int32_t>(1) +
                                Indices.value_offset(Row),
                            static_cast<size_t>(Indices.value_length(Row)));
    const int32_t Width = valueAt<int32_t>(*Vectors.field(1), Row);
    const auto IsOutside = [&](int32_t I) { return I < 0 || I >= Width; };
    if (Width <= 0 || Width > data::MaxWidth || Columns.size() != List.size() ||
        std::ranges::any_of(Columns, IsOutside) ||
        std::ranges::adjacent_find(Columns, std::greater_equal()) !=
            Columns.end())
      return text("a sparse vector that is damaged or too wide");
    Sparse = {Columns, List};
    return Cell::of(&Sparse, static_cast<size_t>(Width));
  }

  template <typename Lists>
  void flattenAs(const arrow::Array &Values, int64_t Row) {
    const auto &Outer = as<Lists>(Values);
    const int64_t First = Outer.value_offset(Row);
    for (int64_t I = First; I < First + Outer.value_length(Row); ++I)
      flatten(*Outer.values(), I);
  }

  void flatten(const arrow::Array &Values, int64_t Row) {
    if (Values.IsNull(Row))
      List.push_back(std::numeric_limits<double>::quiet_NaN());
    else if (Values.type_id() == Type::LIST)
      flattenAs<arrow::ListArray>(Values, Row);
    else if (Values.type_id() == Type::LARGE_LIST)
      flattenAs<arrow::LargeListArray>(Values, Row);
    else if (Values.type_id() == Type::FIXED_SIZE_LIST)
      flattenAs<arrow::FixedSizeListArray>(Values, Row);
    else if (holdsTexts(*Values.type()))
      (Text += '|') += read(Values, Row).text();
    else if (Values.type_id() == Type::UINT64)
      List.push_back(static_cast<double>(valueAt<uint64_t>(Values, Row)));
    else
      List.push_back(readNumber(Values, Row).number(0));
  }

  int64_t Integer = 0;
  float Half = 0;
  std::string Text;
  std::vector<double> List;
  data::SparseCell Sparse;
};

void addLeaves(const parquet::arrow::SchemaField &Field,
               std::vector<int> &Leaves) {
  if (Field.is_leaf())
    Leaves.push_back(Field.column_index);
  for (const parquet::arrow::SchemaField &Child : Field.children)
    addLeaves(Child, Leaves);
}

class ParquetRows final : public RowSource {
public:
  ParquetRows(const fs::path &Path, bool IsPart) : Source(Path) {
    Origin = Path;
    open();
    std::shared_ptr<arrow::Schema> Schema;
    check(File->GetSchema(&Schema));
    for (int I = 0; I < Schema->num_fields(); ++I) {
      const arrow::Field &Column = *Schema->field(I);
      if (isSupported(*Column.type())) {
        Headings.push_back(Column.name());
        Fields.push_back(I);
      } else {
        noteOnce(fmt::format(
            "the Parquet column {} is left out: its type is {}",
            quote(Column.name()), quote(Column.type()->ToString())));
      }
    }
    Cells.resize(Headings.size());
    RowCount = File->parquet_reader()->metadata()->num_rows();
    addRangeIndex(*Schema, IsPart);
    if (Headings.empty())
      throw Error(Origin + ": it has no column that can be read");
    Wanted.assign(Headings.size(), true);
  }

  void select(const std::vector<bool> &Columns) override { Wanted = Columns; }

  bool next() override {
    while (InBatch == BatchRows)
      if (!readBatch())
        return false;
    for (Selected &Column : Active)
      Cells[Column.Position] = Column.Reader.read(*Column.Values, InBatch);
    Label += LabelStep;
    ++InBatch;
    ++Row;
    return true;
  }

  std::string place(size_t) const override {
    return fmt::format("{}: row {}", Origin, Row - 1);
  }

private:
  struct Selected {
    size_t Position;
    std::shared_ptr<arrow::Array> Values;
    ColumnReader Reader;
  };

  void check(const arrow::Status &Status) const {
    if (!Status.ok())
      throw Error(Origin + ": cannot read it as Parquet: " + Status.message());
  }

  template <typename T> T check(arrow::Result<T> Result) const {
    check(Result.status());
    return std::move(Result).ValueUnsafe();
  }

  /// Streams each column, so that memory does not follow a row group's size.
  void open() {
    parquet::ReaderProperties Streaming;
    Streaming.enable_buffered_stream();
    Streaming.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties Batching(/*use_threads=*/false);
    Batching.set_pre_buffer(false);
    Batching.set_batch_size(2048);
    // In nanoseconds, Spark's times would wrap outside the years 1677 to 2262.
    Batching.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    parquet::arrow::FileReaderBuilder Builder;
    check(Builder.Open(
        check(arrow::io::ReadableFile::Open(Source.takeDescriptor())),
        Streaming));
    File = check(Builder.properties(Batching)->Build());
  }

  /// pandas keeps an index of evenly spaced numbers in the file's metadata. One
  /// with no name only counts the rows if it starts at 0, or is a part's.
  void addRangeIndex(const arrow::Schema &Schema, bool IsPart) {
    if (!Schema.metadata())
      return;
    const auto Saved = nlohmann::json::parse(
        Schema.metadata()->Get("pandas").ValueOr(""), nullptr,
        /*allow_exceptions=*/false);
    const nlohmann::json::json_pointer First("/index_columns/0");
    if (!Saved.contains(First / "step"))
      return;
    const auto NumberAt = [&](const char *Key) {
      const nlohmann::json Value = Saved.value(First / Key, nlohmann::json());
      return Value.is_number_integer() ? Value.get<int64_t>() : 0;
    };
    const int64_t Start = NumberAt("start"), Step = NumberAt("step");
    const nlohmann::json Name = Saved.value(First / "name", nlohmann::json());
    const std::string Heading =
        Name.is_string() ? Name.get<std::string>() : "__index_level_0__";
    // A slice of a table keeps the whole's range, which pandas then ignores.
    const long double Length =
        Step == 0
            ? -1
            : std::ceil((static_cast<long double>(NumberAt("stop")) - Start) /
                        Step);
    if (Length != RowCount.value_or(0) ||
        std::ranges::count(Headings, Heading) > 0 ||
        (!Name.is_string() && (IsPart || (Start == 0 && Step == 1))))
      return;
    LabelStep = static_cast<uint64_t>(Step);
    Label = static_cast<uint64_t>(Start) - LabelStep;
    Headings.push_back(Heading);
    Cells.push_back(Cell::of(reinterpret_cast<const int64_t *>(&Label)));
  }

  void start() {
    std::vector<int> Leaves;
    for (size_t I = 0; I < Fields.size(); ++I) {
      if (!Wanted[I])
        continue;
      addLeaves(File->manifest().schema_fields[static_cast<size_t>(Fields[I])],
                Leaves);
      Active.push_back({I});
    }
    std::vector<int> Groups(static_cast<size_t>(File->num_row_groups()));
    std::iota(Groups.begin(), Groups.end(), 0);
    Batches = check(File->GetRecordBatchReader(Groups, Leaves));
  }

  bool readBatch() {
    if (!Batches)
      start();
    const auto Batch = check(Batches->Next());
    if (!Batch)
      return false;
    check(Batch->ValidateFull());
    for (size_t I = 0; I < Active.size(); ++I)
      Active[I].Values = Batch->column(static_cast<int>(I));
    BatchRows = Batch->num_rows();
    InBatch = 0;
    return true;
  }

  InputFile Source;
  std::unique_ptr<parquet::arrow::FileReader> File;
  std::unique_ptr<arrow::RecordBatchReader> Batches;
  /// The field of the file's schema under each heading.
  std::vector<int> Fields;
  std::vector<bool> Wanted;
  std::vector<Selected> Active;
  int64_t Row = 0, InBatch = 0, BatchRows = 0;
  /// The current row's number in a range index. Unsigned, so that it may wrap.
  uint64_t Label = 0, LabelStep = 0;
};

} // namespace

Rows openParquet(const fs::path &Path) {
  if (!isFolder(Path))
    return std::make_unique<ParquetRows>(Path, /*IsPart=*/false);
  // Their folders also keep the files of earlier versions.
  for (const char *Log : {"_delta_log", ".hoodie"})
    if (isFolder(Path / Log))
      throw Error(Path.string() +
                  ": this is a Delta Lake or Hudi table, whose "
                  "files include deleted rows; read it with Spark, and save it "
                  "with write.parquet");
  std::vector<std::function<Rows()>> Parts;
  for (const fs::path &Part : data::listParquetParts(Path))
    Parts.emplace_back([=] {
      return data::withPartition(
          std::make_unique<ParquetRows>(Part, /*IsPart=*/true),
          Part.parent_path().lexically_relative(Path));
    });
  if (Parts.empty())
    throw Error(Path.string() + ": the folder has no .parquet files");
  return concatenate(Path, std::move(Parts));
}

} // namespace gnnc::importer

#else

gnnc::data::Rows gnnc::importer::openParquet(const fs::path &Path) {
  throw Error(Path.string() +
              ": this gnnc was built without Apache Arrow, so it cannot read "
              "Parquet; run scripts/build with access to PyPI, or save the "
              "table as CSV");
}

#endif
