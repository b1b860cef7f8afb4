// Excel's .xlsx workbooks (ECMA-376): a table for each sheet.

#include "importer/files/Files.h"
#include "importer/files/HeldTable.h"
#include "importer/files/Xml.h"
#include "importer/files/Zip.h"
#include "importer/layouts/Adapters.h"
#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"
#include "runtime/support/Utf8.h"

#include <fmt/format.h>

#include <charconv>
#include <chrono>
#include <cmath>

namespace gnnc::importer {
namespace {

/// Whether a number format shows a day, and not only a time or an amount.
bool showsDate(std::string_view Code) {
  std::string Letters;
  for (size_t I = 0; I < Code.size() && Code[I] != ';'; ++I) {
    if (Code[I] == '"' || Code[I] == '[')
      I = std::min(Code.find(Code[I] == '"' ? '"' : ']', I + 1), Code.size());
    else if (Code[I] == '\\' || Code[I] == '_' || Code[I] == '*')
      ++I;
    else
      Letters += data::toLower(Code[I]);
  }
  return Letters.find_first_of("yd") != std::string::npos ||
         Letters.find("mmm") != std::string::npos;
}

/// The same for the formats that have only a number.
bool isBuiltInDate(int Id) {
  return (Id >= 14 && Id <= 17) || Id == 22 || (Id >= 27 && Id <= 31) ||
         Id == 36 || (Id >= 50 && Id <= 58);
}

/// Undoes escapes such as "_x000D_", which stand for control characters.
std::string withoutHexEscapes(std::string_view Text) {
  std::string Result;
  for (; !Text.empty(); Text.remove_prefix(1)) {
    const char *At = Text.data();
    uint16_t Code = 0;
    if (Text.size() >= 7 && Text.starts_with("_x") && At[6] == '_' &&
        std::from_chars(At + 2, At + 6, Code, 16).ptr == At + 6 &&
        appendUtf8(Result, Code))
      Text.remove_prefix(6);
    else
      Result += *At;
  }
  return Result;
}

/// The parts of a workbook that its sheets share.
class Workbook {
public:
  explicit Workbook(const fs::path &Path)
      : Name(Path), Archive(Path, "an .xlsx workbook") {
    const auto Book = findParts("", "/officeDocument");
    if (Book.empty())
      throw Error(Name + ": it is a zip archive, but not an .xlsx workbook");
    const fs::path Main = Book.begin()->second;
    readSheets(Main);
    for (const auto &Part : findParts(Main, "/styles"))
      readStyles(Part.second);
    for (const auto &Part : findParts(Main, "/sharedStrings"))
      readTexts(Part.second);
  }

  /// Stops early once `Done` is set.
  void parse(const std::string &Member, XmlParser &Parser,
             const bool &Done = false) const {
    Archive.read(Member, [&](std::string_view Piece) {
      Parser.feed(Piece);
      return !Done;
    });
    if (!Done)
      Parser.feed({});
  }

  bool hasValues(const std::string &Member) const {
    bool Found = false;
    XmlParser Parser(Name + ": " + Member);
    Parser.OnStart = [&](const XmlTag &Tag) {
      Found |= Tag.Name == "v" || Tag.Name == "is" || Tag.Name == "f";
    };
    parse(Member, Parser, Found);
    return Found;
  }

  std::string Name;
  /// The name of each sheet, and its member of the archive.
  std::vector<std::pair<std::string, std::string>> Sheets;
  data::Names Texts;
  /// For each style of cells.
  std::vector<bool> IsDate;
  bool From1904 = false;
  /// The workbook asks to be calculated when it is opened.
  bool Uncalculated = false;

private:
  /// The members of one type that `Owner` refers to, by the ids that it uses.
  std::map<std::string, std::string> findParts(const fs::path &Owner,
                                               std::string_view Type) const {
    const std::string List =
        Owner.parent_path() / "_rels" / (Owner.filename().string() + ".rels");
    std::map<std::string, std::string> Parts;
    XmlParser Parser(Name + ": " + List);
    Parser.OnStart = [&](const XmlTag &Tag) {
      if (Tag["Type"].ends_with(Type))
        Parts[Tag["Id"]] = (Owner.parent_path() / Tag["Target"])
                               .lexically_normal()
                               .relative_path();
    };
    if (Archive.has(List))
      parse(List, Parser);
    return Parts;
  }

  void readSheets(const fs::path &Main) {
    const auto Parts = findParts(Main, "/worksheet");
    XmlParser Parser(Name + ": " + Main.string());
    Parser.OnStart = [&](const XmlTag &Tag) {
      const auto IsSet = [&](std::string_view Flag) {
        return Tag[Flag] == "1" || Tag[Flag] == "true";
      };
      From1904 |= IsSet("date1904");
      Uncalculated |= IsSet("fullCalcOnLoad");
      if (Tag.Name == "sheet" && Parts.contains(Tag["id"]))
        Sheets.emplace_back(Tag["name"], Parts.at(Tag["id"]));
    };
    parse(Main, Parser);
  }

  void readStyles(const std::string &Member) {
    std::map<std::string, bool> Custom;
    bool InCells = false;
    XmlParser Parser(Name + ": " + Member);
    Parser.OnStart = [&](const XmlTag &Tag) {
      const std::string Id = Tag["numFmtId"];
      InCells =
          Tag.Name == "cellXfs" || (InCells && Tag.Name != "cellStyleXfs");
      if (Tag.Name == "numFmt")
        Custom.emplace(Id, showsDate(Tag["formatCode"]));
      if (Tag.Name == "xf" && InCells)
        IsDate.push_back(Custom.contains(Id)
                             ? Custom[Id]
                             : isBuiltInDate(data::parseRowNumber(Id)));
    };
    parse(Member, Parser);
  }

  void readTexts(const std::string &Member) {
    std::string Joined;
    // Japanese text carries its pronunciation.
    bool Phonetic = false;
    XmlParser Parser(Name + ": " + Member);
    Parser.OnStart = [&](const XmlTag &Tag) { Phonetic |= Tag.Name == "rPh"; };
    Parser.OnEnd = [&](std::string_view Tag, const std::string &Text) {
      Phonetic &= Tag != "rPh";
      if (Tag == "t" && !Phonetic)
        Joined += Text;
      if (Tag == "si")
        Texts.append(withoutHexEscapes(std::exchange(Joined, "")));
    };
    parse(Member, Parser);
  }

  ZipArchive Archive;
};

/// A date's number as ISO 8601, to the millisecond, or nothing if it is no day.
std::optional<std::string> spellSerial(double Serial, bool From1904) {
  using namespace std::chrono;
  constexpr double AfterYear9999 = 2958466;
  if (!(std::abs(Serial) < AfterYear9999))
    return std::nullopt;
  // Excel counts a 29 February 1900.
  const sys_days Start =
      From1904 ? year(1904) / 1 / 1
               : year(1899) / 12 / (Serial > 0 && Serial < 60 ? 31 : 30);
  const auto Time = Start + milliseconds(std::llround(Serial * 86'400'000));
  const year_month_day Date(floor<days>(Time));
  const hh_mm_ss Clock(Time - floor<days>(Time));
  std::string Text = fmt::format(
      "{:04}-{:02}-{:02}", static_cast<int>(Date.year()),
      static_cast<unsigned>(Date.month()), static_cast<unsigned>(Date.day()));
  if (Clock.to_duration().count() != 0)
    Text += fmt::format("T{:02}:{:02}:{:02}.{:03}", Clock.hours().count(),
                        Clock.minutes().count(), Clock.seconds().count(),
                        Clock.subseconds().count());
  return Text;
}

/// The rows of a sheet that have a value, in columns named by their numbers.
class SheetGrid {
public:
  SheetGrid(const Workbook &Book, const std::string &Sheet,
            const std::string &Member)
      : Origin(fmt::format("{}[{}]", Book.Name, Sheet)),
        Table(std::make_shared<HeldTable>(Origin)), Book(Book) {
    XmlParser Parser(Book.Name + ": " + Member);
    Parser.OnStart = [&](const XmlTag &Tag) { start(Tag); };
    Parser.OnEnd = [&](std::string_view Tag, const std::string &Text) {
      Phonetic &= Tag != "rPh";
      if (Tag == "v" || (Tag == "t" && !Phonetic))
        Value += Text;
      if (Tag == "c")
        finishCell();
    };
    Book.parse(Member, Parser);
  }

  std::string Origin;
  std::shared_ptr<HeldTable> Table;
  /// For each row of `Table`: its number in the sheet, and its filled cells.
  std::vector<std::pair<int32_t, size_t>> Filled;
  /// From 0: the first column with a value, and that of the first value.
  size_t FirstColumn = SIZE_MAX, TopColumn = 0;

private:
  static constexpr size_t MostColumns = 16384;

  [[noreturn]] void fail(std::string_view Cause) const {
    throw Error(
        fmt::format("{}:{}: column {}: {}", Origin, Line, Column, Cause));
  }

  void start(const XmlTag &Tag) {
    Phonetic |= Tag.Name == "rPh";
    Formula |= Tag.Name == "f";
    if (Tag.Name == "row") {
      Line = std::max(data::parseRowNumber(Tag["r"]),
                      std::min(Line, INT32_MAX - 1) + 1);
      Column = 0;
    }
    if (Tag.Name != "c")
      return;
    size_t Stated = 0;
    for (const char C : Tag["r"].substr(0, 4))
      if (C >= 'A' && C <= 'Z')
        Stated = (Stated * 26) + static_cast<size_t>(C - 'A' + 1);
    Column = std::max(Stated, Column + 1);
    if (Column > MostColumns)
      fail("a sheet has no such column");
    Type = Tag["t"];
    const auto Style = static_cast<size_t>(data::parseRowNumber(Tag["s"]));
    Dated = Style < Book.IsDate.size() && Book.IsDate[Style];
    Value.clear();
    Formula = false;
  }

  std::string textOfCell() const {
    // Libraries that write a formula save nothing, or 0, for its value.
    if (Formula && Type != "str" &&
        (Value.empty() || (Book.Uncalculated && Value == "0")))
      fail("this formula has never been calculated; recalculate the workbook "
           "in a spreadsheet, and save it");
    if (Type == "s" && !Value.empty()) {
      const auto Index = static_cast<size_t>(data::parseRowNumber(Value));
      if (Index >= Book.Texts.size())
        fail("the cell refers to a text that the workbook does not have");
      return Book.Texts[Index];
    }
    if (Type == "b")
      return Value == "0" ? "false" : (Value.empty() ? "" : "true");
    const auto Amount = data::parseNumber(Value);
    if ((!Type.empty() && Type != "n") || Value.empty() || !Amount)
      return withoutHexEscapes(Value);
    if (Dated)
      return spellSerial(Amount->Value, Book.From1904).value_or(Value);
    // An id may be saved as 1.2E+11.
    const auto Whole = data::parseInteger(Value);
    return Whole ? std::to_string(*Whole) : Value;
  }

  void finishCell() {
    const std::string Whole = textOfCell();
    const std::string_view Text = data::trimmed(Whole);
    if (Text.empty())
      return;
    if (Filled.empty())
      TopColumn = Column - 1;
    if (Filled.empty() || Filled.back().first != Line) {
      Table->addRow(Origin, Line);
      Filled.emplace_back(Line, 0);
    }
    ++Filled.back().second;
    while (Table->headings().size() < Column)
      Table->column(std::to_string(Table->headings().size()));
    FirstColumn = std::min(FirstColumn, Column - 1);
    Table->set(Table->rows() - 1, Column - 1, Text);
  }

  const Workbook &Book;
  /// The current cell, from 1.
  int32_t Line = 0;
  size_t Column = 0;
  std::string Type, Value;
  bool Dated = false, Formula = false, Phonetic = false;
};

/// The first row that fills more than a title would.
size_t findHeaderRow(const SheetGrid &Grid) {
  constexpr size_t MostTitles = 10;
  for (size_t Row = 0; Row < std::min(MostTitles, Grid.Filled.size()); ++Row) {
    if (Grid.Filled[Row].second == 1)
      continue;
    // pandas leaves the heading of its index empty, above a lone column.
    return Row == 1 && Grid.TopColumn > Grid.FirstColumn &&
                   Grid.Filled[Row].second == 2
               ? 0
               : Row;
  }
  return 0;
}

Rows openSheet(const std::shared_ptr<const SheetGrid> &Grid,
               const data::Request &Wanted) {
  if (Grid->Filled.empty())
    throw Error(Grid->Origin + ": the sheet is empty");
  Rows Input = Grid->Table->open();
  const auto First = static_cast<std::ptrdiff_t>(Grid->FirstColumn);
  const size_t Width = Input->Cells.size() - Grid->FirstColumn;
  std::vector<std::string> Headings = Wanted.Header;
  size_t Row = 0;
  if (Headings.empty()) {
    Row = findHeaderRow(*Grid) + 1;
    data::skipTo(*Input, static_cast<int64_t>(Row) - 1);
    for (const Cell &Heading : std::span(Input->Cells).last(Width))
      Headings.emplace_back(Heading.text());
    if (Row > 1)
      noteOnce(Input->place(0) + ": took this row as the header, and skipped "
                                 "the text above it");
  } else if (Headings.size() != Width) {
    throw Error(fmt::format("{}: {} columns are named for it, but it has {}",
                            Grid->Origin, Headings.size(), Width));
  }
  const bool Keyed = std::ranges::any_of(Headings, [&](const std::string &Own) {
    return std::ranges::any_of(Wanted.Keys, [&](const std::string &Key) {
      return data::namesMatch(Own, Key);
    });
  });
  return mapRows(
      std::move(Input), Headings,
      [=](const RowSource &In, std::span<Cell> Out) mutable {
        if (!Keyed && Row > 0 &&
            Grid->Filled[Row].first != Grid->Filled[Row - 1].first + 1)
          throw Error(In.place(0) + ": the row above is empty, and with no "
                                    "column 'id' it would change the ids of "
                                    "the rows below; remove it, or add a "
                                    "column 'id'");
        ++Row;
        std::copy(In.Cells.begin() + First, In.Cells.end(), Out.begin());
        for (size_t I = 0; I < Out.size(); ++I)
          if (Headings[I].empty() && I > 0 && !Out[I].empty())
            throw Error(fmt::format("{}: {} is in a column with no heading; "
                                    "give it one, or clear the cell",
                                    In.place(0), quote(Out[I].text())));
        if (Out.size() > 1 &&
            std::ranges::equal(Out, Headings, {}, &Cell::text))
          throw Error(In.place(0) + ": this row repeats the columns' names; "
                                    "remove it");
        return true;
      });
}

} // namespace

std::vector<data::TableSource> listSheets(const fs::path &Path) {
  const auto Book = std::make_shared<const Workbook>(Path);
  std::vector<data::TableSource> Sheets;
  for (const auto &Sheet : Book->Sheets) {
    if (!Book->hasValues(Sheet.second))
      continue;
    const auto Held = std::make_shared<std::shared_ptr<const SheetGrid>>();
    Sheets.push_back({Sheet.first, [=](const data::Request &Wanted) {
                        if (!*Held)
                          *Held = std::make_shared<const SheetGrid>(
                              *Book, Sheet.first, Sheet.second);
                        return openSheet(*Held, Wanted);
                      }});
  }
  if (Sheets.empty())
    throw Error(Path.string() + ": every sheet of the workbook is empty");
  return Sheets;
}

} // namespace gnnc::importer
