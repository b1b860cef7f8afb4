#include "runtime/infer/predict/OutputFiles.h"

#include "runtime/abi/SetInfo.h"
#include "runtime/data/Writers.h"
#include "runtime/data/formats/Formulas.h"
#include "runtime/data/formats/TextInput.h"
#include "runtime/data/tables/Origins.h"
#include "runtime/support/Error.h"

namespace gnnc {

OutputFormat outputFormatNamed(std::string_view Name) {
  if (Name == "parquet")
    return OutputFormat::Parquet;
  return Name == "npy" ? OutputFormat::Npy : OutputFormat::Csv;
}

std::vector<std::string> OutputFiles::namesOf(const std::string &Output,
                                              OutputFormat Format) {
  if (Format == OutputFormat::Npy)
    return {Output + ".npy", Output + ".ids.csv"};
  return {Output + (Format == OutputFormat::Csv ? ".csv" : ".parquet")};
}

OutputFiles::OutputFiles(Structure &Whole, data::Vocabularies Categories)
    : Plan(Whole.plan()), Data(Whole.dataset()),
      Categories(std::move(Categories)), Whole(Whole) {}

void OutputFiles::keepOnly(const std::filesystem::path &IdFile) {
  std::map<int, data::NameIndex> Indexes;
  for (const plan::Result &Result :
       findProgram(Plan.OnCpu, plan::Role::Predict).Results)
    for (const IdColumn &Column : idColumns(Result.Set, Result))
      Indexes.try_emplace(Column.Table, *Data.Tables[Column.Table].Ids);

  std::set<std::string> Headers;
  for (const auto &Entry : Indexes)
    Headers.insert({"id", data::headingOf(
                              Plan.Declared.Tables[Entry.first].Origin, "id")});

  Listed.emplace();
  std::vector<std::string> Lines = data::readLines(IdFile);
  auto Keep = [&](std::string_view Id) {
    bool Found = false;
    for (const auto &[Table, Index] : Indexes) {
      if (int32_t Row = Index.find(Id); Row >= 0) {
        (*Listed)[Table].push_back(Row);
        Found = true;
      }
    }
    return Found;
  };
  for (size_t Line = 0; Line < Lines.size(); ++Line) {
    const std::string &Id = Lines[Line];
    bool Known = Keep(data::withoutEscape(Id)) || Keep(Id) || Id.empty();
    if (!Known && (Line > 0 || !Headers.contains(Id)))
      throw Error(IdFile.string() + ":" + std::to_string(Line + 1) +
                  ": no output has a row with the id " + quote(Id));
  }
}

const plan::Output &OutputFiles::described(const plan::Result &Result) const {
  return *plan::findNamed(Plan.Outputs, Result.Name);
}

std::vector<OutputFiles::IdColumn>
OutputFiles::idColumns(SetId Set, const plan::Result &Result) {
  if (Set == plan::None || rootTable(Plan, Set) == plan::None)
    return {};
  if (!isEdgeSet(Plan, Set))
    return {{"id", rootTable(Plan, Set), spanOf(Whole.globalIds(Set))}};
  IdColumn From{"src", endTable(Plan, Set, true), Whole.listedEnds(Set, true)};
  IdColumn To{"dst", endTable(Plan, Set, false), Whole.listedEnds(Set, false)};
  if (!described(Result).Reversed)
    return {From, To};
  std::swap(From.Heading, To.Heading);
  return {To, From};
}

RowList OutputFiles::chooseRows(SetId Set, std::span<const IdColumn> Columns) {
  if (Listed && Columns.size() == 1)
    return (*Listed)[Columns[0].Table];
  RowList Rows;
  fillIdentity(Rows, Set == plan::None ? 1 : Whole.rows(Set).Most);
  if (!Listed || Columns.empty())
    return Rows;
  std::array<RowList, 2> Places;
  for (size_t End = 0; End < Places.size(); ++End)
    invertRows((*Listed)[Columns[End].Table],
               Data.Tables[Columns[End].Table].Rows, Places[End]);
  std::erase_if(Rows, [&](int32_t Edge) {
    return Places[0][Columns[0].Rows[Edge]] < 0 &&
           Places[1][Columns[1].Rows[Edge]] < 0;
  });
  return Rows;
}

// A category such as `argmax(logits)` has no field of its own. It borrows the
// names of the one field of its size that is most like a target for it.
std::span<const std::string>
OutputFiles::namesFor(const plan::Result &Result) const {
  int Home =
      Result.Set == plan::None ? plan::None : rootTable(Plan, Result.Set);
  const std::vector<std::string> *Best = nullptr;
  int BestRank = -1;
  for (int Table = 0; Table < std::ssize(Plan.Declared.Tables); ++Table) {
    const plan::Table &Declared = Plan.Declared.Tables[Table];
    for (const plan::Field &Field : Declared.Fields) {
      auto Names = Categories.find(Declared.Name + "." + Field.Name);
      if (Names == Categories.end() ||
          Field.Categories != described(Result).Categories)
        continue;
      int Rank = (Field.Label ? 2 : 0) + (Table == Home ? 1 : 0);
      if (Rank > BestRank)
        Best = &Names->second.Names;
      else if (Rank == BestRank && Best && *Best != Names->second.Names)
        Best = nullptr;
      BestRank = std::max(BestRank, Rank);
    }
  }
  return Best ? *Best : std::span<const std::string>();
}

// A relation is part of what identifies a link.
std::vector<const data::Field *> OutputFiles::linkCategories(SetId Set) const {
  std::vector<const data::Field *> Found;
  if (!isMadeOf(Plan, Set, plan::SetKind::Links))
    return Found;
  for (const plan::Field &Declared :
       Plan.Declared.Tables[rootTable(Plan, Set)].Fields)
    if (Declared.Kind == plan::FieldKind::Category && Declared.Used &&
        !Declared.Label && Whole.tableOf(Set).field(Declared.Name).Present)
      Found.push_back(&Whole.tableOf(Set).field(Declared.Name));
  return Found;
}

void OutputFiles::writeTable(const std::filesystem::path &Path,
                             const OutputValues &Output,
                             std::span<const IdColumn> Columns, RowSpan Rows,
                             OutputFormat Format) const {
  using enum data::ColumnType;
  const std::string &Name = Output.Result->Name;
  int64_t Width = Format == OutputFormat::Npy ? 0 : Output.Width;
  bool IsCategory = described(*Output.Result).Categories > 0;
  std::span<const std::string> Names = namesFor(*Output.Result);
  data::ColumnType CategoryType = Names.empty() ? Integer : Text;
  std::vector<const data::Field *> Kinds = linkCategories(Output.Set);

  std::vector<data::OutputColumn> Headings;
  for (const IdColumn &Column : Columns)
    Headings.push_back({Column.Heading, Text});
  for (const data::Field *Kind : Kinds)
    Headings.push_back(
        {Kind->Name, Kind->CategoryNames.empty() ? Integer : Text});
  for (int64_t I = 0; I < Width; ++I)
    Headings.push_back({Width == 1 ? Name : Name + "_" + std::to_string(I),
                        IsCategory ? CategoryType : Float});
  const std::unique_ptr<data::TableWriter> Writer =
      Format == OutputFormat::Parquet ? data::createParquet(Path, Headings)
                                      : data::createCsv(Path, Headings);
  data::TableWriter &File = *Writer;

  for (int32_t Row : Rows) {
    for (const IdColumn &Column : Columns)
      File.text((*Data.Tables[Column.Table].Ids)[Column.Rows[Row]]);
    for (const data::Field *Kind : Kinds) {
      int32_t Value = (*Kind->Categories)[Row];
      if (static_cast<size_t>(Value) < Kind->CategoryNames.size())
        File.text(Kind->CategoryNames[Value]);
      else
        File.integer(Value);
    }
    for (float Value : Output.Values.span().subspan(Row * Width, Width)) {
      if (!IsCategory)
        File.number(Value);
      else if (!(Value >= 0) && !Names.empty())
        File.text("");
      else if (!(Value >= 0))
        File.integer(-1);
      else if (Value < static_cast<float>(Names.size()))
        File.text(Names[Value]);
      else
        File.integer(static_cast<int64_t>(Value));
    }
    File.endRow();
  }
  File.commit();
}

void OutputFiles::write(const OutputValues &Output,
                        const std::filesystem::path &Folder,
                        OutputFormat Format) {
  std::vector<std::string> Names = namesOf(Output.Result->Name, Format);
  std::vector<IdColumn> Columns = idColumns(Output.Set, *Output.Result);
  RowList Rows = chooseRows(Output.Set, Columns);
  if (Format != OutputFormat::Npy)
    return writeTable(Folder / Names[0], Output, Columns, Rows, Format);

  std::span<const float> Values = Output.Values.span();
  std::vector<int64_t> Shape = Output.Shape;
  Array<float> Kept;
  if (Listed && !Columns.empty()) {
    for (int32_t Row : Rows)
      Kept.append(Values.subspan(Row * Output.Width, Output.Width));
    Values = Kept.span();
    Shape[0] = std::ssize(Rows);
  }
  data::writeNpy(Folder / Names[0], Values, Shape);
  if (!Columns.empty())
    writeTable(Folder / Names[1], Output, Columns, Rows, Format);
}

} // namespace gnnc
