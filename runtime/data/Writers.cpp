#include "runtime/data/Writers.h"

#include "runtime/data/formats/Formulas.h"

#include <fmt/format.h>

#include <iterator>

namespace gnnc::data {
namespace {

/// Whether a reader could split, trim or skip `Text`. Quotes protect it.
bool needsQuotes(std::string_view Text) {
  const auto IsEdgy = [](char C) {
    const auto Byte = static_cast<unsigned char>(C);
    return Byte <= ' ' || Byte >= 0x7f || C == '#';
  };
  return Text.empty() || IsEdgy(Text.front()) || IsEdgy(Text.back()) ||
         Text.find_first_of(",;|\t\"\r\n") != std::string_view::npos;
}

class CsvWriter final : public TableWriter {
public:
  explicit CsvWriter(const std::filesystem::path &Path) : File(Path) {}

  void text(std::string_view Text) override {
    startCell();
    const size_t Quotes = needsQuotes(Text) ? 1 : 0;
    Row.append(Quotes, '"');
    if (needsEscape(Text))
      Row += FormulaEscape;
    for (const char C : Text)
      Row.append(C == '"' ? 2 : 1, C);
    Row.append(Quotes, '"');
  }
  /// The shortest number that reads back as `Value`.
  void number(float Value) override {
    startCell();
    fmt::format_to(std::back_inserter(Row), "{}", Value);
  }
  void integer(int64_t Value) override {
    startCell();
    Row += std::to_string(Value);
  }
  void endRow() override {
    Row += '\n';
    File.write(Row);
    Row.clear();
  }
  void commit() override { File.commit(); }

private:
  /// No cell is written as nothing.
  void startCell() {
    if (!Row.empty())
      Row += ',';
  }

  AtomicFile File;
  std::string Row;
};

} // namespace

std::unique_ptr<TableWriter> createCsv(const std::filesystem::path &Path,
                                       std::span<const OutputColumn> Columns) {
  auto Writer = std::make_unique<CsvWriter>(Path);
  for (const OutputColumn &Column : Columns)
    Writer->text(Column.Name);
  Writer->endRow();
  return Writer;
}

void writeNpy(const std::filesystem::path &Path, std::span<const float> Values,
              std::span<const int64_t> Shape) {
  std::string Header = "{'descr': '<f4', 'fortran_order': False, 'shape': (";
  for (const int64_t Size : Shape)
    Header += fmt::format("{}, ", Size);
  Header += "), }";
  std::string Prefix("\x93NUMPY\x01\x00", 8);
  // NumPy starts the data on a multiple of 64 bytes.
  Header.append(63 - ((Prefix.size() + 2 + Header.size()) % 64), ' ');
  Header += '\n';
  Prefix += static_cast<char>(Header.size() % 256);
  Prefix += static_cast<char>(Header.size() / 256);

  AtomicFile File(Path);
  File.write(Prefix + Header);
  File.write(Values);
  File.commit();
}

} // namespace gnnc::data
