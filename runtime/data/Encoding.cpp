#include "runtime/data/Encoding.h"

#include "runtime/abi/EncodedViews.h"
#include "runtime/data/NameSets.h"
#include "runtime/data/Schema.h"
#include "runtime/data/Totals.h"
#include "runtime/data/Words.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <cmath>

namespace gnnc::data {
namespace {

/// A field's numbers, the large ones with all their digits, or their signed
/// logarithms.
class ExactNumbers {
public:
  ExactNumbers(const Field &Column, bool Log, std::optional<double> Fill = {})
      : Floats(Column.Floats->span()), Rest(Column.Rest->span()), Log(Log),
        Fill(Fill.value_or(NAN)) {}

  size_t size() const { return Floats.size(); }

  /// The difference keeps digits that one double could not.
  double minus(size_t Index, double Centre) const {
    const double Rounded = std::isnan(Floats[Index]) ? Fill : Floats[Index];
    // Whether a smaller number has kept its digits depends on the import, and
    // must not change what is standardised.
    const double Lost =
        Rest.empty() || std::abs(Rounded) < FirstLarge ? 0 : Rest[Index];
    if (!Log)
      return (Rounded - Centre) + Lost;
    return std::copysign(std::log1p(std::abs(Rounded + Lost)), Rounded) -
           Centre;
  }

private:
  std::span<const float> Floats;
  std::span<const double> Rest;
  bool Log;
  double Fill;
};

/// Sums of differences from a column's first number, which cancel little.
struct ColumnSums {
  double First = 0, Count = 0, Sum = 0, Squares = 0;

  double shift() const { return Sum / std::max(Count, 1.0); }
  double mean() const { return First + shift(); }
  double variance() const {
    return (Squares / std::max(Count, 1.0)) - (shift() * shift());
  }

  void add(const ColumnSums &Other) {
    if (Count == 0) {
      *this = Other;
    } else if (Other.Count > 0) {
      const double Gap = Other.First - First;
      Count += Other.Count;
      Sum += Other.Sum + (Other.Count * Gap);
      Squares +=
          Other.Squares + (Gap * ((2 * Other.Sum) + (Other.Count * Gap)));
    }
  }
};

std::vector<ColumnSums> sumColumns(Channel &Peers, const ExactNumbers &Numbers,
                                   int64_t Width, const RowFilter &Measured) {
  std::vector<ColumnSums> All(static_cast<size_t>(Width));
  for (size_t Start = 0; Start < Numbers.size(); Start += All.size()) {
    if (!Measured(static_cast<int64_t>(Start) / Width))
      continue;
    for (size_t I = 0; I < All.size(); ++I) {
      ColumnSums &Sums = All[I];
      if (Sums.Count == 0 && std::isfinite(Numbers.minus(Start + I, 0)))
        Sums.First = Numbers.minus(Start + I, 0);
      const double Step = Numbers.minus(Start + I, Sums.First);
      if (!std::isfinite(Step))
        continue;
      ++Sums.Count;
      Sums.Sum += Step;
      Sums.Squares += Step * Step;
    }
  }
  std::vector<ColumnSums> Merged(All.size());
  for (size_t I = 0; const ColumnSums &Each : Peers.gather<ColumnSums>(All))
    Merged[I++ % Merged.size()].add(Each);
  return Merged;
}

/// Rounding moves a standardised number by 2^-24 of the mean's ratio to the
/// deviation: at these limits, by 1e-6 and by 1e-3.
bool needsCentre(const ColumnSums &Sums) {
  const double Size = std::abs(Sums.mean());
  const double Deviation = std::sqrt(std::max(Sums.variance(), 0.0));
  return Size >= FirstLarge ? Size > 0x1p4 * Deviation
                            : Deviation > 0 && Size > 0x1p14 * Deviation;
}

Array<float> centredFloats(const Field &Column, const Centring &How) {
  const ExactNumbers Numbers(Column, How.Log);
  Array<float> Values =
      Array<float>::ofRows(Numbers.size() / Column.Width, Column.Width);
  for (size_t I = 0; I < Values.size(); ++I)
    Values[I] = static_cast<float>(Numbers.minus(
        I, How.Centre.empty() ? 0 : How.Centre[I % How.Centre.size()]));
  return Values;
}

Array<float> shiftedFloats(const Field &Column, const plan::Shift &How) {
  const std::span<const float> Rounded = Column.Floats->span();
  const std::span<const double> Lost = Column.Rest->span();
  const std::span<const double> Sums = Column.Encoded->ReferenceSums->span();
  const double Sign = How.Negated ? -1 : 1;
  auto Values =
      Array<float>::ofRows(Rounded.size() / Column.Width, Column.Width);
  for (size_t I = 0; I < Values.size(); ++I) {
    // The large terms cancel first, which keeps digits that a double lacks.
    const double Own = Rounded[I] - (How.LessReferences ? Sums[I] : 0);
    Values[I] = static_cast<float>(((Sign * Own) + How.By[I % How.By.size()]) +
                                   (Lost.empty() ? 0 : Sign * Lost[I]));
  }
  return Values;
}

/// Gives a field other numbers, and drops what described the old ones.
void replaceFloats(Field &Column, Lazy<Array<float>> Values) {
  Column.Floats = std::move(Values);
  Column.Sparse = {};
}

void fillEmptyCells(Field &Column, const plan::Field &Declared,
                    std::span<const double> Means) {
  const std::span<const float> Given = Column.Floats->span();
  if (std::ranges::none_of(Given, [](float Each) { return std::isnan(Each); }))
    return;
  Array<float> Values(Given), Empty(Given.size());
  Array<double> Rest;
  if (Declared.KeepsDigits) {
    Rest.append(Column.Rest->span());
    Rest.resize(Values.size());
  }
  for (size_t I = 0; I < Values.size(); ++I) {
    if (!std::isnan(Values[I]))
      continue;
    Empty[I] = 1;
    const double Fill =
        Means.empty() ? Declared.Fill.value_or(NAN) : Means[I % Means.size()];
    Values[I] = static_cast<float>(Fill);
    if (Declared.KeepsDigits)
      keepRest(Declared, Rest, I, Fill);
  }
  if (Declared.KeepsDigits)
    Column.Rest = std::move(Rest);
  Column.Empty = std::move(Empty);
  replaceFloats(Column, std::move(Values));
}

using TextEncoder = std::function<void(std::string_view, std::span<float>)>;

TextEncoder encoderOfSets(const plan::Field &Declared,
                          const Vocabulary &Members) {
  std::map<std::string_view, size_t> Places;
  for (size_t I = 0; I < Members.Names.size(); ++I)
    Places.emplace(Members.Names[I], I);
  return [&Declared, Places = std::move(Places)](std::string_view Text,
                                                 std::span<float> Row) {
    for (const std::string &Name : splitNames(Text, Declared.Separator))
      if (const auto Found = Places.find(Name); Found != Places.end())
        Row[Found->second] = 1;
  };
}

Field encodeTexts(const Table &Rows, const Field &Texts,
                  const plan::Field &Declared, const TextEncoder &Encode) {
  const std::span<const int32_t> Codes = Texts.Categories->span();
  const int64_t Width = widthOf(Declared);
  const auto Size = static_cast<size_t>(Width);
  Array<float> Values = Array<float>::ofRows(Codes.size(), Size);
  // The first row of each text.
  std::vector<const float *> Done(Texts.CategoryNames.size());
  for (size_t Row = 0; Row < Codes.size(); ++Row) {
    const std::span<float> Out = Values.span().subspan(Row * Size, Size);
    if (Codes[Row] == NoCategory) {
      std::ranges::fill(Out, Declared.Label ? NAN : 0.0F);
    } else if (const float *Same = Done[Codes[Row]]) {
      std::copy_n(Same, Size, Out.begin());
    } else {
      try {
        Encode(Texts.CategoryNames[Codes[Row]], Out);
      } catch (const Error &Failure) {
        throw Error(fmt::format("row {} of `{}` cannot be read as text: {}",
                                globalRow(Rows, static_cast<int32_t>(Row)),
                                describe(Declared), Failure.what()));
      }
      Done[Codes[Row]] = Out.data();
    }
  }
  return {.Name = Texts.Name, .Width = Width, .Floats = std::move(Values)};
}

} // namespace

void keepRest(const plan::Field &Declared, Array<double> &Rest, size_t Index,
              long double Exact) {
  const auto Rounded = static_cast<float>(Exact);
  if ((std::abs(Rounded) < FirstLarge && !Declared.KeepsDigits) ||
      !std::isfinite(Rounded) || Rounded == Exact)
    return;
  Rest.resize(std::max(Rest.size(), Index + 1));
  Rest[Index] = static_cast<double>(Exact - Rounded);
}

std::vector<double> measureFill(Channel &Peers, const Field &Column,
                                const RowFilter &Measured) {
  std::vector<double> Means;
  for (const ColumnSums &Sums :
       sumColumns(Peers, {Column, /*Log=*/false}, Column.Width, Measured))
    Means.push_back(Sums.mean());
  return Means;
}

std::vector<double> measureCentre(Channel &Peers, const Field &Column,
                                  const plan::Field &Declared, bool Log,
                                  const RowFilter &Measured) {
  const std::vector<ColumnSums> All =
      sumColumns(Peers, {Column, Log, Declared.Fill}, Column.Width, Measured);
  std::vector<double> Centre;
  if (std::ranges::any_of(All, needsCentre))
    for (const ColumnSums &Sums : All)
      Centre.push_back(needsCentre(Sums) ? Sums.mean() : 0);
  return Centre;
}

std::set<std::string> listMembers(Channel &Peers, const Field &Column,
                                  const plan::Field &Declared,
                                  const RowFilter &Measured) {
  const std::span<const int32_t> Codes = Column.Categories->span();
  std::vector<bool> Seen(Column.CategoryNames.size());
  std::set<std::string> Members;
  for (int64_t Row = 0; Row < std::ssize(Codes); ++Row) {
    if (Codes[Row] == NoCategory || Seen[Codes[Row]] || !Measured(Row))
      continue;
    Seen[Codes[Row]] = true;
    for (std::string &Name :
         splitNames(Column.CategoryNames[Codes[Row]], Declared.Separator))
      Members.insert(std::move(Name));
  }
  const std::vector<std::string> All =
      gatherTexts(Peers, std::vector(Members.begin(), Members.end()));
  return {All.begin(), All.end()};
}

void encode(const Table &Rows, Field &Column, const plan::Field &Declared,
            std::shared_ptr<const Encoding> With) {
  if (Column.Present && Declared.Cells == plan::CellForm::Words)
    Column = encodeTexts(Rows, Column, Declared, hashWords);
  else if (Column.Present && Declared.Cells == plan::CellForm::NameSet)
    Column = encodeTexts(Rows, Column, Declared,
                         encoderOfSets(Declared, With->Members));
  else if (Column.Present && keepsEmptyCells(Declared))
    fillEmptyCells(Column, Declared, With->Fill);
  for (const Centring &Each : With->Centrings) {
    if (!Each.Suffix.empty() || Each.Centre.empty())
      continue;
    replaceFloats(Column, centredFloats(Column, Each));
    Column.Rest = {};
  }
  Column.Encoded = std::move(With);
}

Field centredView(const Field &Column, const Centring &How) {
  Field View = Column;
  View.Name += How.Suffix;
  View.Rest = {};
  if (How.Log || !How.Centre.empty())
    replaceFloats(View, Lazy<Array<float>>::deferred(
                            [=] { return centredFloats(Column, How); }));
  return View;
}

Field shiftedView(const Field &Column, const plan::Shift &How) {
  return {.Name = Column.Name + How.Suffix,
          .Width = Column.Width,
          .Present = Column.Present,
          .Floats = Lazy<Array<float>>::deferred(
              [=] { return shiftedFloats(Column, How); })};
}

Field referenceView(const Field &Column) {
  const std::span<const double> Sums = Column.Encoded->ReferenceSums->span();
  auto Values = Array<float>::ofRows(Sums.size() / Column.Width, Column.Width);
  std::ranges::transform(Sums, Values.begin(),
                         [](double Sum) { return static_cast<float>(Sum); });
  return {.Name = Column.Name + plan::ReferenceSuffix,
          .Width = Column.Width,
          .Floats = std::move(Values)};
}

Field missingView(const Field &Column, int64_t Rows) {
  Field View{.Name = Column.Name + plan::MissingSuffix,
             .Width = Column.Width,
             .Floats = Column.Empty};
  if (Column.Empty->empty())
    View.Floats = Lazy<Array<float>>::deferred([Rows, Width = View.Width] {
      return Array<float>::ofRows(Rows, Width);
    });
  return View;
}

} // namespace gnnc::data
