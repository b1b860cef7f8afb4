#include "runtime/data/Writers.h"

#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <iterator>
#include <utility>

namespace gnnc::data {

void CsvWriter::startCell() {
  if (!FirstCell)
    Row += ',';
  FirstCell = false;
}

/// Whether a reader could split, trim or skip `Text`. Quotes protect it.
static bool needsQuotes(std::string_view Text) {
  const auto IsEdgy = [](char C) {
    const auto Byte = static_cast<unsigned char>(C);
    return Byte <= ' ' || Byte >= 0x7f || C == '#';
  };
  return Text.empty() || IsEdgy(Text.front()) || IsEdgy(Text.back()) ||
         Text.find_first_of(",;|\t\"\r\n") != std::string_view::npos;
}

static bool looksLikeFormula(std::string_view Text) {
  return Text.find_first_of("=@+-") == 0 && Text.size() > 1 &&
         !parseNumber(Text);
}

void CsvWriter::text(std::string_view Text) {
  startCell();
  // Any escape that a spreadsheet respects would change the text for others.
  if (looksLikeFormula(Text) && !std::exchange(Warned, true))
    warn(quote(Text) + " is written as it is, and a spreadsheet may run it as "
                       "a formula; import the file's columns as text");
  if (!needsQuotes(Text)) {
    Row += Text;
    return;
  }
  Row += '"';
  for (const char C : Text)
    Row.append(C == '"' ? 2 : 1, C);
  Row += '"';
}

void CsvWriter::number(float Value) {
  startCell();
  fmt::format_to(std::back_inserter(Row), "{}", Value);
}

void CsvWriter::integer(int64_t Value) {
  startCell();
  Row += std::to_string(Value);
}

void CsvWriter::endRow() {
  Row += '\n';
  File.write(Row);
  Row.clear();
  FirstCell = true;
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
