#include "runtime/library/GivenData.h"

#include "runtime/abi/EncodedViews.h"
#include "runtime/abi/SetInfo.h"
#include "runtime/data/DeclaredTimes.h"
#include "runtime/data/Encoding.h"
#include "runtime/data/Graphs.h"
#include "runtime/data/Grouping.h"
#include "runtime/data/Schema.h"
#include "runtime/data/Views.h"
#include "runtime/data/Vocabulary.h"
#include "runtime/data/tables/DeclaredSplits.h"
#include "runtime/data/tables/FieldReader.h"
#include "runtime/data/tables/TableReader.h"
#include "runtime/infer/predict/Prediction.h"
#include "runtime/support/Error.h"
#include "runtime/support/Integers.h"
#include "runtime/support/Utf8.h"

#include <fmt/format.h>

#include <cmath>

namespace gnnc {
namespace {

using plan::FieldKind;
using plan::TableKind;

template <typename... Types>
[[noreturn]] void refuse(fmt::format_string<Types...> Form, Types &&...Values) {
  throw UsageError(fmt::format(Form, std::forward<Types>(Values)...));
}

bool isNeeded(const plan::Field &Field) {
  return data::isRequired(Field, {.Labels = false});
}

bool isKept(const plan::Field &Field) {
  return isNeeded(Field) || Field.servesPrediction();
}

void checkRowCount(std::string_view Set, size_t Count) {
  if (Count > INT32_MAX)
    refuse("{}: {} rows are too many; a set has fewer than 2^31", Set, Count);
}

Array<data::NodeId> toRows(GivenData::Integers Values, std::string_view Set,
                           std::string_view What) {
  auto Rows = Array<data::NodeId>::ofRows(Values.size());
  for (size_t I = 0; I < Values.size(); ++I) {
    if (Values[I] < 0 || Values[I] > INT32_MAX)
      refuse("{}: the {} of row {} is {}, which is not a row number", Set, What,
             I, Values[I]);
    Rows[I] = static_cast<data::NodeId>(Values[I]);
  }
  return Rows;
}

void checkKind(std::string_view Field, const plan::Field &Declared, bool Fits,
               std::string_view Given) {
  if (!Fits)
    refuse("{}: the model declares `{}`, which cannot be given as {}", Field,
           data::describe(Declared), Given);
}

double fillOf(std::string_view Field, const plan::Field &Declared, size_t Row,
              std::string_view What) {
  if (Declared.Label)
    return Declared.Kind == FieldKind::Float ? NAN : double{data::NoCategory};
  if (!Declared.Fill)
    refuse("{}: row {} has {}, and the model declares `{}` with no fill value",
           Field, Row, What, data::describe(Declared));
  return *Declared.Fill;
}

int32_t numberOf(std::string_view Field, size_t Row, std::string_view Name,
                 const CategoryNames &Known) {
  int64_t Number = Known.find(Name);
  if (Known.all().empty() && !parseExactly(Name, Number))
    refuse("{}: row {} has {}, but the store has numbers for this category",
           Field, Row, quote(Name));
  return data::toCategory(Number);
}

data::Names countingFrom(int64_t First, int64_t Count) {
  data::Names Numbers;
  for (int64_t Row = First; Row < First + Count; ++Row)
    Numbers.append(std::to_string(Row));
  return Numbers;
}

} // namespace

GivenData::GivenData(const plan::Model &Model) : Model(Model) {
  clear(nullptr);
}

void GivenData::clear(const serve::OpenStore *Base) {
  Store = Base;
  Sets.clear();
  data::Dataset Empty = data::emptyDataset(Model);
  for (size_t I = 0; I < Model.Tables.size(); ++I)
    Sets.push_back({Model.Tables[I].Name, &Model.Tables[I], Empty.Tables[I]});
  if (Model.Scored.Table.empty())
    return;
  GivenSet Pairs = Sets[findTable(Model, Model.Scored.Table)];
  Pairs.Name = "pairs(" + Pairs.Name + ")";
  Sets.push_back(std::move(Pairs));
}

size_t GivenData::find(std::string_view Set) const {
  auto Found = std::ranges::find(Sets, Set, &GivenSet::Name);
  if (Found != Sets.end())
    return Found - Sets.begin();
  std::vector<std::string_view> Names;
  for (const GivenSet &Each : Sets)
    Names.push_back(Each.Name);
  refuse("the model has no set {}; it has {}", quote(Set),
         fmt::join(Names, ", "));
}

GivenData::FieldInTable GivenData::findField(std::string_view Field) const {
  size_t Dot = Field.find('.');
  if (Dot == Field.npos)
    refuse("a field is named SET.NAME, not {}", quote(Field));
  size_t Set = find(Field.substr(0, Dot));
  std::vector<std::string_view> Names;
  for (const plan::Field &Each : Sets[Set].Declared->Fields) {
    if (Each.Name == Field.substr(Dot + 1))
      return {Set, &Each};
    Names.push_back(Each.Name);
  }
  refuse("{} has no field {}; it has {}{}", Sets[Set].Name,
         quote(Field.substr(Dot + 1)), Names.empty() ? "none" : "",
         fmt::join(Names, ", "));
}

GivenData::GivenSet &GivenData::restart(size_t Set, size_t Count) {
  GivenSet &Old = Sets[Set];
  if (Store && Set < Model.Tables.size())
    checkRowCount(Old.Name, Store->table(table(Old.Name)).Rows + Count);
  data::Table Rows{Old.Rows.Name,
                   Old.Rows.Kind,
                   static_cast<int64_t>(Count),
                   Old.Rows.GraphTable,
                   Old.Rows.SourceTable,
                   Old.Rows.DestinationTable,
                   data::Names::rowNumbers(Count)};
  if (Store && Rows.Kind != TableKind::Edges)
    Rows.Ids = Lazy<data::Names>::deferred(std::bind_front(
        countingFrom, Store->table(table(Old.Name)).Rows, Rows.Rows));
  return Old = {Old.Name, Old.Declared, std::move(Rows), /*Started=*/true};
}

void GivenData::checkCount(size_t Set, std::string_view What, size_t Count,
                           size_t Width) const {
  const GivenSet &Of = Sets[Set];
  if (!Of.Started)
    refuse("{}: first call {} for {}", What,
           Of.Rows.Kind == TableKind::Edges ? "set_edges" : "set_rows",
           Of.Name);
  if (size_t Needed = Of.Rows.Rows * Width; Count != Needed)
    refuse("{}: {} values were given, but {} rows of {} need {}", What, Count,
           Of.Rows.Rows, Width, Needed);
}

void GivenData::setRows(std::string_view Set, size_t Count) {
  size_t Position = find(Set);
  if (Sets[Position].Rows.Kind == TableKind::Edges)
    refuse("{} is an edge set; call set_edges", Set);
  checkRowCount(Set, Count);
  restart(Position, Count);
}

void GivenData::setEdges(std::string_view Set, Integers Sources,
                         Integers Destinations) {
  size_t Position = find(Set);
  if (Sets[Position].Rows.Kind != TableKind::Edges)
    refuse("{} is not an edge set; call set_rows", Set);
  checkRowCount(Set, Sources.size());
  Lazy From(toRows(Sources, Set, "source"));
  Lazy To(toRows(Destinations, Set, "destination"));
  data::Table &Edges = restart(Position, Sources.size()).Rows;
  Edges.Sources = From;
  Edges.Destinations = To;
}

void GivenData::setGraphs(std::string_view Set, Integers Graphs) {
  size_t Position = find(Set);
  if (Sets[Position].Rows.GraphTable < 0)
    refuse("{} is not declared as `nodes ... in` a graph set", Set);
  checkCount(Position, fmt::format("the graphs of {}", Set), Graphs.size());
  Sets[Position].Rows.Graphs = toRows(Graphs, Set, "graph");
}

void GivenData::setIds(std::string_view Set, Texts Ids) {
  size_t Position = find(Set);
  if (Sets[Position].Rows.Kind == TableKind::Edges)
    refuse("{} is an edge set, and edges have no ids", Set);
  checkCount(Position, fmt::format("the ids of {}", Set), Ids.size());
  data::Names Names;
  data::NameIndex Seen(Names, Ids.size());
  for (int32_t Row = 0; Row < std::ssize(Ids); ++Row) {
    if (!Ids[Row] || !*Ids[Row])
      refuse("{}: the id of row {} is empty", Set, Row);
    Names.append(Ids[Row]);
    if (int32_t First = Seen.insert(Row); First != Row)
      refuse("{}: rows {} and {} both have the id {}", Set, First, Row,
             quote(Ids[Row]));
    if (Store && Store->find(table(Set), Ids[Row]) >= 0)
      refuse("{}: row {} has the id {}, which the store has already", Set, Row,
             quote(Ids[Row]));
  }
  Sets[Position].Rows.Ids = std::move(Names);
  Sets[Position].HasIds = true;
}

void GivenData::setSplit(std::string_view Set, Texts Names) {
  size_t Position = find(Set);
  checkCount(Position, fmt::format("the split of {}", Set), Names.size());
  Array<data::Split> Splits(Names.size());
  for (size_t Row = 0; Row < Names.size(); ++Row) {
    auto Part = data::parseSplit(Names[Row] ? Names[Row] : "");
    if (!Part)
      refuse("{}: the split of row {} is {}, which is not train, val or test",
             Set, Row, quote(Names[Row]));
    Splits[Row] = *Part;
  }
  // As in a table, a column with no split in it is no column.
  if (std::ranges::count(Splits, data::Split::None) == std::ssize(Splits))
    Splits = {};
  Sets[Position].Rows.Splits = std::move(Splits);
}

void GivenData::store(FieldInTable Where, data::Field Values) {
  Values.Name = Where.Declared->Name;
  const bool IsText = data::holdsText(*Where.Declared);
  Values.Kind = IsText ? FieldKind::Category : Where.Declared->Kind;
  Values.Width = IsText ? 1 : data::widthOf(*Where.Declared);
  GivenSet &Set = Sets[Where.Set];
  Set.Numbered.erase(Values.Name);
  data::Field *Old = plan::findNamed(Set.Rows.Fields, Values.Name);
  (Old ? *Old : Set.Rows.Fields.emplace_back()) = std::move(Values);
}

void GivenData::storeFloats(std::string_view Field, FieldInTable Where,
                            Array<float> Floats, Array<double> Rest) {
  const plan::Field &Declared = *Where.Declared;
  const size_t Width = data::widthOf(Declared);
  for (size_t I = 0; I < Floats.size(); ++I) {
    if (!std::isnan(Floats[I]) || data::keepsEmptyCells(Declared))
      continue;
    const double Fill = fillOf(Field, Declared, I / Width, "a NaN");
    Floats[I] = static_cast<float>(Fill);
    if (Declared.KeepsDigits)
      data::keepRest(Declared, Rest, I, Fill);
  }
  if (!Rest.empty())
    Rest.resize(Floats.size());
  store(Where, {.Floats = std::move(Floats), .Rest = std::move(Rest)});
}

void GivenData::storeTexts(FieldInTable Where, Texts Cells) {
  auto Codes = Array<int32_t>::ofRows(Cells.size());
  std::vector<std::string> All;
  for (int32_t Row = 0; Row < std::ssize(Cells); ++Row) {
    const std::string &Text = All.emplace_back(Cells[Row] ? Cells[Row] : "");
    if (!isUtf8(Text))
      refuse("{}.{}: row {} is not UTF-8", Sets[Where.Set].Name,
             Where.Declared->Name, Row);
    Codes[Row] = Text.empty() ? data::NoCategory : Row;
  }
  store(Where,
        {.Categories = std::move(Codes), .CategoryNames = std::move(All)});
}

template <typename T>
void GivenData::setReals(std::string_view Field, std::span<const T> Values) {
  FieldInTable Where = findField(Field);
  const plan::Field &Declared = *Where.Declared;
  checkKind(Field, Declared,
            Declared.Kind == FieldKind::Float && !data::holdsText(Declared),
            "floats");
  size_t Width = data::widthOf(Declared);
  checkCount(Where.Set, Field, Values.size(), Width);
  if (!isKept(Declared))
    return;
  auto Floats = Array<float>::ofRows(Values.size() / Width, Width);
  Array<double> Rest;
  for (size_t I = 0; I < Values.size(); ++I) {
    Floats[I] = static_cast<float>(Values[I]);
    if constexpr (std::is_same_v<T, double>) {
      if (std::isinf(Floats[I]) && !std::isinf(Values[I]))
        refuse("{}: row {} has {}, which is too large for a 32-bit float",
               Field, I / Width, Values[I]);
      data::keepRest(Declared, Rest, I, Values[I]);
    }
  }
  storeFloats(Field, Where, std::move(Floats), std::move(Rest));
}

void GivenData::setFloats(std::string_view Field,
                          std::span<const float> Values) {
  setReals(Field, Values);
}

void GivenData::setDoubles(std::string_view Field,
                           std::span<const double> Values) {
  setReals(Field, Values);
}

void GivenData::setIntegers(std::string_view Field, Integers Values) {
  FieldInTable Where = findField(Field);
  const plan::Field &Declared = *Where.Declared;
  const bool IsStandardized =
      std::ranges::any_of(Model.Standardizations, [&](const auto &Each) {
        return Each.Table == Sets[Where.Set].Declared->Name &&
               plan::encodedFrom(Each.Field) == Declared.Name;
      });
  checkKind(Field, Declared,
            Declared.Kind != FieldKind::Float || Declared.KeepsDigits ||
                (IsStandardized && !data::holdsText(Declared)),
            "integers");
  const size_t Width = data::widthOf(Declared);
  checkCount(Where.Set, Field, Values.size(), Width);
  if (!isKept(Declared))
    return;
  if (Declared.Kind == FieldKind::Float) {
    auto Floats = Array<float>::ofRows(Values.size() / Width, Width);
    Array<double> Rest;
    for (size_t I = 0; I < Values.size(); ++I) {
      Floats[I] = Values[I] == INT64_MIN ? NAN : static_cast<float>(Values[I]);
      data::keepRest(Declared, Rest, I, static_cast<long double>(Values[I]));
    }
    return storeFloats(Field, Where, std::move(Floats), std::move(Rest));
  }
  if (Declared.Kind == FieldKind::Time) {
    auto Times = Array<int64_t>::ofRows(Values.size());
    std::ranges::copy(Values, Times.begin());
    return store(Where, {.Times = std::move(Times)});
  }
  auto Categories = Array<int32_t>::ofRows(Values.size());
  std::ranges::transform(Values, Categories.begin(), [&](int64_t Value) {
    return Declared.Label && Value == data::NoCategory
               ? data::NoCategory
               : data::toCategory(Value);
  });
  store(Where, {.Categories = std::move(Categories)});
}

void GivenData::setNames(std::string_view Field, Texts Names,
                         const CategoryNames &Known) {
  FieldInTable Where = findField(Field);
  const plan::Field &Declared = *Where.Declared;
  checkCount(Where.Set, Field, Names.size());
  if (!isKept(Declared))
    return;
  if (data::holdsText(Declared))
    return storeTexts(Where, Names);
  if (Known.all().empty() && !Store)
    refuse("{}: the weights have no names for it; load them first, or call "
           "set_integers",
           Field);
  auto Categories = Array<int32_t>::ofRows(Names.size());
  const auto Empty = Lazy<int32_t>::deferred(
      [&] { return data::emptyCategory(Known.all(), Declared); });
  Array<float> Lacking(Declared.ReadsMissing ? Names.size() : 0);
  for (size_t Row = 0; Row < Names.size(); ++Row) {
    std::string_view Name = Names[Row] ? Names[Row] : "";
    if (Declared.ReadsMissing)
      Lacking[Row] = Name.empty() ? 1 : 0;
    if (!Name.empty())
      Categories[Row] = numberOf(Field, Row, Name, Known);
    else
      Categories[Row] = fillOf(Field, Declared, Row, "no name") < 0
                            ? data::NoCategory
                            : *Empty;
  }
  store(Where,
        {.Categories = std::move(Categories), .Empty = std::move(Lacking)});
  Sets[Where.Set].Numbered.insert(Declared.Name);
}

std::string GivenData::categoryKey(std::string_view Field) const {
  auto [Set, Declared] = findField(Field);
  if (Declared->Kind != FieldKind::Category && !data::holdsText(*Declared))
    refuse("{}: the model declares `{}`, which is not a category", Field,
           data::describe(*Declared));
  return Sets[Set].Declared->Name + "." + Declared->Name;
}

void GivenData::forgetNames() {
  for (GivenSet &Set : Sets)
    std::erase_if(Set.Rows.Fields, [&](const data::Field &Field) {
      return Set.Numbered.erase(Field.Name) > 0;
    });
}

int64_t GivenData::rowsOf(int Table) const {
  return Sets[Table].Rows.Rows + (Store ? Store->table(Table).Rows : 0);
}

void GivenData::checkWithin(const Array<data::NodeId> &Rows, int Target,
                            std::string_view Set, std::string_view What) const {
  for (size_t I = 0, Count = rowsOf(Target); I < Rows.size(); ++I)
    if (std::cmp_greater_equal(rowOf(Rows[I]), Count))
      refuse("{}: the {} of row {} is {}, but {} has {} rows", Set, What, I,
             rowOf(Rows[I]), Sets[Target].Name, Count);
}

data::Table GivenData::complete(const GivenSet &Set) const {
  const bool ArePairs = Set.Name != Set.Declared->Name;
  data::Table Rows = Set.Rows;
  for (const plan::Field &Field : Set.Declared->Fields) {
    if (!Field.Used || Rows.findField(Field.Name) ||
        Set.Declared->Origin.Inherited.contains(Field.Name))
      continue;
    if (isNeeded(Field) &&
        (!Store || !ArePairs ||
         isNeededOnPairs(Store->plan(), Field, Store->time())))
      refuse("{}.{} has not been given; the model reads `{}`", Set.Name,
             Field.Name, data::describe(Field));
    Rows.Fields.push_back(data::absentLabel(Field, Rows.Rows));
  }
  if (Rows.GraphTable >= 0) {
    if (std::ssize(*Rows.Graphs) != Rows.Rows)
      refuse("the graphs of {} have not been given; call set_graphs", Set.Name);
    checkWithin(*Rows.Graphs, Rows.GraphTable, Set.Name, "graph");
  }
  if (Rows.Kind != TableKind::Edges)
    return Rows;
  checkWithin(*Rows.Sources, Rows.SourceTable, Set.Name, "source");
  checkWithin(*Rows.Destinations, Rows.DestinationTable, Set.Name,
              "destination");
  return Rows;
}

data::Dataset GivenData::dataset() const {
  data::Dataset Data;
  for (const GivenSet &Set : std::span(Sets).first(Model.Tables.size())) {
    if (!Set.Started)
      refuse("`{}` has not been given; call {}", data::describe(*Set.Declared),
             Set.Rows.Kind == TableKind::Edges ? "set_edges" : "set_rows");
    Data.Tables.push_back(Set.Rows);
  }
  for (size_t I = 0; I < Data.Tables.size(); ++I)
    Data.Tables[I] = complete(Sets[I]);
  for (data::Table &Rows : Data.Tables) {
    if (Rows.Kind != TableKind::Edges)
      continue;
    if (auto Found = data::findCrossing(Data, Rows))
      refuse("{}: row {}: {}", Rows.Name, Found->Edge, Found->Message);
    data::groupOnDemand(Data, Rows);
  }
  data::inheritTimes(Data, Model);
  // Times are given as integers, whatever they count.
  for (size_t I = 0; I < Data.Tables.size(); ++I)
    for (data::Field &Field : Data.Tables[I].Fields)
      if (Field.Name == Model.Tables[I].Origin.SplitTime)
        Field.Dated = data::splitsAtDates(Model.Tables[I]);
  const data::LoadOptions Options{.Labels = false,
                                  .ScoredTable = Model.Scored.Table};
  data::applyDeclaredSplits(Data, Model, Options);
  data::completeSplits(Data, Model, Options);
  data::addViews(Model, Data);
  return Data;
}

std::optional<data::Table> GivenData::pairs(const data::Dataset &Data) const {
  if (Model.Scored.Table.empty() || !Sets.back().Started)
    return std::nullopt;
  data::Table Asked = complete(Sets.back());
  data::groupOnDemand(Data, Asked);
  data::inheritTimes(Data, *Sets.back().Declared, Asked);
  data::hideLabels(*Sets.back().Declared, Asked);
  return Asked;
}

int GivenData::table(std::string_view Set) const {
  const size_t Position = find(Set);
  if (Position == Model.Tables.size())
    refuse("{} has no stored rows; call score_pairs", Set);
  return static_cast<int>(Position);
}

int GivenData::tableWithIds(std::string_view Set) const {
  const int Table = table(Set);
  const GivenSet &Own = Sets[Table];
  if (Own.Rows.Kind == TableKind::Edges)
    refuse("{} is an edge set, and edges have no ids", Set);
  if (Own.Rows.Rows > 0 && !Own.HasIds &&
      !Store->table(Table).Ids->areRowNumbers())
    refuse("the store knows the rows of {} by their ids, so the added rows "
           "need ids too",
           Set);
  return Table;
}

RowList GivenData::checkedRows(int Table, Integers Rows) const {
  for (const int64_t Row : Rows)
    if (Row < 0 || Row >= rowsOf(Table))
      refuse("{} has {} rows, and so no row {}", Sets[Table].Name,
             rowsOf(Table), Row);
  return {Rows.begin(), Rows.end()};
}

void GivenData::findRows(std::string_view Set, Texts Ids,
                         std::span<int64_t> Rows) const {
  const int Table = tableWithIds(Set);
  const data::NameIndex Added(*Sets[Table].Rows.Ids);
  std::vector<int64_t> Found;
  for (const char *Given : Ids) {
    const std::string_view Id = Given ? Given : "";
    const int32_t Stored = Store->find(Table, Id), New = Added.find(Id);
    if (Stored < 0 && New < 0)
      refuse("row {} has the id {}, which {} has neither in the store nor "
             "among its added rows",
             Found.size(), quote(Id), Set);
    Found.push_back(Stored < 0 ? Store->table(Table).Rows + New : Stored);
  }
  std::ranges::copy(Found, Rows.begin());
}

std::string GivenData::idOf(std::string_view Set, int64_t Row) const {
  const int Table = tableWithIds(Set);
  checkedRows(Table, {&Row, 1});
  const data::Table &Stored = Store->table(Table);
  return Row < Stored.Rows ? (*Stored.Ids)[Row]
                           : (*Sets[Table].Rows.Ids)[Row - Stored.Rows];
}

data::Dataset GivenData::added() const {
  data::Dataset Data;
  for (const GivenSet &Set : std::span(Sets).first(Model.Tables.size())) {
    if (Set.Rows.Kind != TableKind::Edges)
      tableWithIds(Set.Name);
    Data.Tables.push_back(Set.Rows.Rows > 0 ? complete(Set) : Set.Rows);
  }
  return Data;
}

data::Table GivenData::askedPairs() const {
  if (Model.Scored.Table.empty())
    refuse("the model scores no pairs; call score");
  if (!Sets.back().Started)
    refuse("first call set_edges for {}", Sets.back().Name);
  return complete(Sets.back());
}

} // namespace gnnc
