#include "importer/layouts/NetworkX.h"

#include "runtime/data/formats/Limits.h"
#include "runtime/data/formats/Values.h"

#include <fmt/format.h>

#include <map>

namespace gnnc::importer {
namespace {

const data::CsvSyntax DictLines{'\n', /*Quotes=*/false, "#"};

/// The first `Mark` that is outside quotes and brackets, or else the end.
size_t findOutermost(std::string_view Text, char Mark) {
  int Depth = 0;
  char Quote = 0;
  for (size_t I = 0; I < Text.size(); ++I) {
    const char C = Text[I];
    if (Quote != 0 && C == '\\')
      ++I;
    else if (Quote != 0)
      Quote = C == Quote ? '\0' : Quote;
    else if (C == Mark && Depth == 0)
      return I;
    else if (C == '\'' || C == '"')
      Quote = C;
    else if (C == '(' || C == '[' || C == '{')
      ++Depth;
    else if (C == ')' || C == ']' || C == '}')
      --Depth;
  }
  return Text.size();
}

/// A Python literal as a cell's text. Escapes in a string stay as written.
std::string_view literalText(std::string_view Text) {
  Text = data::trimmed(Text);
  // NumPy 2 prints its numbers as np.float64(1.5).
  if (const size_t Open = Text.find('('); Text.starts_with("np.") &&
                                          Open != std::string_view::npos &&
                                          Text.ends_with(')'))
    Text = Text.substr(Open + 1, Text.size() - Open - 2);
  if (Text.size() > 1 && (Text[0] == '\'' || Text[0] == '"'))
    return Text.substr(1, Text.size() - 2);
  return Text == "None" ? std::string_view() : Text;
}

struct DictLine {
  /// False if the line has another form.
  bool parse(std::string_view Line) {
    const size_t Open = Line.find('{');
    if (Open == std::string_view::npos || Open == 0 || !Line.ends_with('}'))
      return false;
    Ends = splitLine(Line.substr(0, Open - 1), Line.substr(Open - 1, 1));
    Items.clear();
    for (auto Rest = Line.substr(Open + 1, Line.size() - Open - 2);
         !data::trimmed(Rest).empty();) {
      const std::string_view Item = Rest.substr(0, findOutermost(Rest, ','));
      const size_t Colon = findOutermost(Item, ':');
      if (Colon == Item.size())
        return false;
      Items.emplace_back(literalText(Item.substr(0, Colon)),
                         literalText(Item.substr(Colon + 1)));
      Rest.remove_prefix(std::min(Item.size() + 1, Rest.size()));
    }
    return Ends.size() == 2;
  }

  bool next(data::CsvParser &Parser) {
    if (!nextFilled(Parser))
      return false;
    if (!parse(Parser.cells().front().text()))
      throw Error(Parser.place() +
                  ": a line of NetworkX's edge list must have two ends and "
                  "then a dict, as in a b {'weight': 2}");
    return true;
  }

  Words Ends;
  std::vector<std::pair<std::string_view, std::string_view>> Items;
};

} // namespace

std::function<Rows()> findNetworkXOpener(const fs::path &Path) {
  const std::vector<Words> Top = readTop(Path, DictLines, 1, 1);
  DictLine Line;
  if (Top.empty() || !Line.parse(Top[0][0]))
    return nullptr;
  Words Headings{"src", "dst"};
  std::map<std::string, size_t, std::less<>> Columns;
  for (data::CsvParser Parser(Path, DictLines); Line.next(Parser);) {
    for (const auto &Item : Line.Items)
      if (!Columns.contains(Item.first)) {
        Columns.emplace(Item.first, Headings.size());
        Headings.emplace_back(Item.first);
      }
    if (Headings.size() > data::MaxColumns)
      throw data::LimitError(fmt::format(
          "{}: there are over {} keys, which is the limit on columns",
          Parser.place(), data::MaxColumns));
  }
  return [=] {
    return openLines(Path, DictLines, Headings,
                     [Columns, Row = DictLine()](data::CsvParser &Parser,
                                                 std::span<Cell> Out) mutable {
                       if (!Row.next(Parser))
                         return false;
                       std::ranges::fill(Out, Cell());
                       Out[0] = Cell::of(Row.Ends[0]);
                       Out[1] = Cell::of(Row.Ends[1]);
                       for (const auto &[Key, Value] : Row.Items)
                         if (const auto At = Columns.find(Key);
                             At != Columns.end())
                           Out[At->second] = Cell::of(Value);
                       return true;
                     });
  };
}

} // namespace gnnc::importer
