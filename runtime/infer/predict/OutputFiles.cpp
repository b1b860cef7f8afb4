#include "runtime/infer/predict/OutputFiles.h"

#include "runtime/abi/SetInfo.h"
#include "runtime/data/Gathering.h"
#include "runtime/data/Totals.h"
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
  // Only rank 0 need be able to read the file, which may be a pipe.
  const std::vector<std::string> Lines = data::gatherTexts(
      *Data.Peers, Data.Peers->Rank == 0 ? data::readLines(IdFile)
                                         : std::vector<std::string>());
  data::Names Spellings;
  for (const std::string &Id : Lines) {
    Spellings.append(data::withoutEscape(Id));
    Spellings.append(Id);
  }
  std::map<int, RowList> Matches;
  std::set<std::string> Headers;
  for (const plan::Result &Result :
       findProgram(Plan.OnCpu, plan::Role::Predict).Results) {
    for (const IdColumn &Column : idColumns({&Result, Result.Set})) {
      const int Table = Column.Table;
      if (!Matches.contains(Table))
        Matches[Table] = data::findInWhole(Data, Data.Tables[Table], Spellings);
      Headers.insert(
          {"id", data::headingOf(Plan.Declared.Tables[Table].Origin, "id")});
    }
  }

  Listed.emplace();
  auto Keep = [&](size_t Spelling) {
    bool Found = false;
    for (const auto &[Table, Rows] : Matches) {
      if (Rows[Spelling] >= 0) {
        (*Listed)[Table].push_back(Rows[Spelling]);
        Found = true;
      }
    }
    return Found;
  };
  for (size_t Line = 0; Line < Lines.size(); ++Line) {
    const std::string &Id = Lines[Line];
    bool Known = Keep(2 * Line) || Keep((2 * Line) + 1) || Id.empty();
    if (!Known && (Line > 0 || !Headers.contains(Id)))
      throw Error(IdFile.string() + ":" + std::to_string(Line + 1) +
                  ": no output has a row with the id " + quote(Id));
  }
}

const plan::Output &OutputFiles::described(const plan::Result &Result) const {
  return *plan::findNamed(Plan.Outputs, Result.Name);
}

const data::Dataset &OutputFiles::datasetOf(SetId Set) const {
  return isMadeOf(Plan, Set, plan::SetKind::Links) ? *OfLinks : Data;
}

std::vector<OutputFiles::IdColumn>
OutputFiles::idColumns(const OutputValues &Output) {
  const SetId Set = Output.Set;
  const bool IsBuilt = !Output.Result->Ends.empty();
  if (!IsBuilt && (Set == plan::None || rootTable(Plan, Set) == plan::None))
    return {};
  auto ColumnOf = [&](const char *Heading, int Table, RowSpan Ends) {
    return IdColumn{Heading, Table, datasetOf(Set).Tables[Table].Ids, Ends};
  };
  if (!IsBuilt && !isEdgeSet(Plan, Set))
    return {ColumnOf("id", rootTable(Plan, Set), {})};
  auto EndOf = [&](const char *Heading, bool AtSource) {
    const plan::SetRecipe &Recipe = Plan.Sets[Set].Recipe;
    if (IsBuilt)
      return ColumnOf(
          Heading,
          rootTable(Plan, AtSource ? Recipe.Sources : Recipe.Destinations),
          AtSource ? Output.Sources : Output.Destinations);
    return ColumnOf(Heading, endTable(Plan, Set, AtSource),
                    Whole.listedEnds(Set, AtSource));
  };
  IdColumn From = EndOf("src", true), To = EndOf("dst", false);
  if (!described(*Output.Result).Reversed)
    return {From, To};
  std::swap(From.Heading, To.Heading);
  return {To, From};
}

RowList OutputFiles::keptRows(SetId Set, std::span<const IdColumn> Columns) {
  RowList Rows;
  if (Columns.empty())
    fillIdentity(Rows, Set == plan::None ? 1 : Whole.rows(Set).Most);
  else
    fillIdentity(Rows, Columns.size() > 1 ? Columns[0].Ends.size()
                                          : Data.Tables[Columns[0].Table].Rows);
  if (!Listed || Columns.empty())
    return Rows;
  std::vector<bool> Touches(Rows.size());
  for (const IdColumn &Column : Columns) {
    const data::Table &Nodes = datasetOf(Set).Tables[Column.Table];
    std::vector<bool> IsListed(Nodes.Rows);
    for (int32_t Global : listed(Column.Table))
      if (int32_t Node = data::localRow(Nodes, Global); Node >= 0)
        IsListed[Node] = true;
    for (int32_t Row : Rows)
      Touches[Row] = Touches[Row] || IsListed[Column.rowFor(Row)];
  }
  std::erase_if(Rows, [&](int32_t Row) { return !Touches[Row]; });
  return Rows;
}

// A row's owner sends its ids, and whichever rank computed it sends its values.
void OutputFiles::gather(OutputValues &Output, Sheet &Keys) {
  Channel &Peers = *Data.Peers;
  const bool OnEdges = isEdgeSet(Plan, Output.Set);
  const data::Table &Nodes =
      Data.Tables[OnEdges ? endTable(Plan, Output.Set, false)
                          : Keys.Columns[0].Table];
  RowList Own = keptRows(Output.Set, Keys.Columns), Places;
  const RowSpan Ends =
      OnEdges ? Whole.listedEnds(Output.Set, false) : RowSpan();
  std::erase_if(Own, [&](int32_t Row) {
    return !data::owns(Data, Nodes, OnEdges ? Ends[Row] : Row);
  });
  gatherRows(OnEdges ? Whole.listedIds(Output.Set)
                     : Nodes.InPart->Global->span(),
             Own, Places);

  const int64_t Count = Peers.total(std::ssize(Own));
  RowList Kept = Listed ? Peers.gather<int32_t>(Places) : RowList();
  std::ranges::sort(Kept);
  auto PlaceOf = [&](int32_t Number) {
    if (!Listed)
      return Number;
    auto Found = std::ranges::lower_bound(Kept, Number);
    return Found != Kept.end() && *Found == Number
               ? static_cast<int32_t>(Found - Kept.begin())
               : -1;
  };
  std::ranges::transform(Places, Places.begin(), PlaceOf);

  gatherOutput(Output, Peers, Count, PlaceOf);
  for (IdColumn &Column : Keys.Columns) {
    Column.Ids = data::gatherNames(Peers, Places, Count, [&](size_t Item) {
      return (*Column.Ids)[Column.rowFor(Own[Item])];
    });
    Column.Ends = {};
  }
  for (data::Field &Kind : Keys.Kinds) {
    RowList Values;
    gatherRows(Kind.Categories->span(), Own, Values);
    Array<int32_t> All(Output.Shape[0]);
    data::gatherAtPlaces(Peers, Places, Values.data(), sizeof(int32_t),
                         All.data());
    Kind.Categories = std::move(All);
  }
  if (Listed && !OnEdges)
    std::ranges::transform(listed(Keys.Columns[0].Table),
                           std::back_inserter(Keys.Rows), PlaceOf);
  else
    fillIdentity(Keys.Rows, Output.Shape[0]);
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
std::vector<data::Field> OutputFiles::linkCategories(SetId Set) const {
  std::vector<data::Field> Found;
  if (!isMadeOf(Plan, Set, plan::SetKind::Links))
    return Found;
  for (const plan::Field &Declared :
       Plan.Declared.Tables[rootTable(Plan, Set)].Fields)
    if (Declared.Kind == plan::FieldKind::Category && Declared.Used &&
        !Declared.Label && Whole.tableOf(Set).field(Declared.Name).Present)
      Found.push_back(Whole.tableOf(Set).field(Declared.Name));
  return Found;
}

void OutputFiles::writeTable(const std::filesystem::path &Path,
                             const OutputValues &Output, const Sheet &Keys,
                             OutputFormat Format) const {
  using enum data::ColumnType;
  const auto &[Columns, Kinds, Rows] = Keys;
  const std::string &Name = Output.Result->Name;
  int64_t Width = Format == OutputFormat::Npy ? 0 : Output.Width;
  bool IsCategory = described(*Output.Result).Categories > 0;
  std::span<const std::string> Names = namesFor(*Output.Result);
  data::ColumnType CategoryType = Names.empty() ? Integer : Text;

  std::vector<data::OutputColumn> Headings;
  for (const IdColumn &Column : Columns)
    Headings.push_back({Column.Heading, Text});
  for (const data::Field &Kind : Kinds)
    Headings.push_back(
        {Kind.Name, Kind.CategoryNames.empty() ? Integer : Text});
  for (int64_t I = 0; I < Width; ++I)
    Headings.push_back({Width == 1 ? Name : Name + "_" + std::to_string(I),
                        IsCategory ? CategoryType : Float});
  const std::unique_ptr<data::TableWriter> Writer =
      Format == OutputFormat::Parquet ? data::createParquet(Path, Headings)
                                      : data::createCsv(Path, Headings);
  data::TableWriter &File = *Writer;

  for (int32_t Row : Rows) {
    for (const IdColumn &Column : Columns)
      File.text((*Column.Ids)[Column.rowFor(Row)]);
    for (const data::Field &Kind : Kinds) {
      int32_t Value = (*Kind.Categories)[Row];
      if (static_cast<size_t>(Value) < Kind.CategoryNames.size())
        File.text(Kind.CategoryNames[Value]);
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

void OutputFiles::write(OutputValues Output,
                        const std::filesystem::path &Folder,
                        OutputFormat Format) {
  Sheet Keys{idColumns(Output), linkCategories(Output.Set)};
  const auto &[Columns, Kinds, Rows] = Keys;
  if (Output.Numbers && !datasetOf(Output.Set).Part)
    gatherOutput(Output, *Data.Peers, Whole.rows(Output.Set).Most,
                 std::identity());
  if (Output.Numbers)
    gather(Output, Keys);
  else if (Listed && Columns.size() == 1)
    Keys.Rows = (*Listed)[Columns[0].Table];
  else
    Keys.Rows = keptRows(Output.Set, Columns);
  if (Data.Peers->Rank != 0)
    return;
  std::vector<std::string> Names = namesOf(Output.Result->Name, Format);
  if (Format != OutputFormat::Npy)
    return writeTable(Folder / Names[0], Output, Keys, Format);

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
    writeTable(Folder / Names[1], Output, Keys, Format);
}

} // namespace gnnc
